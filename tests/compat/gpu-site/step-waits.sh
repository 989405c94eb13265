# A step that had to wait says when it starts, and with -v also why.
cat >script <<'END'
#!/bin/bash
srun -v sh -c "touch held; $BLOCK" 2>first &
until [ -e held ]; do sleep 0.1; done
srun -v true 2>second &
# Slurm's srun does not say at once that it waits.
for _ in {1..150}; do grep -qs "temporarily disabled" second && break; sleep 0.1; done
touch go
wait
grep -h 'exit notification' first
grep -hE 'Step (completed|created)' second | uniq
END
submit job -n1 -o log script
await_end "$job"
cat log
