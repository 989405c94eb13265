# Steps take their job's nodes in turn, and first those where no step runs.
cat >script <<'END'
#!/bin/bash
scontrol show hostnames >nodes
place() { grep -nx "$(srun -N1 -n1 --exact "$@" printenv SLURMD_NODENAME)" nodes | cut -d : -f 1; }
echo in turn: $(for i in 1 2 3 4; do place; done)
srun -N1 -n1 --exact -w "$(sed -n 1p nodes)" sh -c "touch held; $BLOCK" &
until [ -e held ]; do sleep 0.1; done
echo named: $(place -w "$(sed -n 3p nodes)")
echo idle: $(place)
touch go
wait
END
submit job -N3 --ntasks-per-node=4 -o log script
await_end "$job"
cat log
