# A job that is warned by a signal saves its work and requeues itself.
cat >job.sh <<'END'
#!/bin/bash
#SBATCH --requeue --open-mode=append -o out
echo "attempt ${SLURM_RESTART_COUNT:-0}"
[[ -e saved ]] && exit
trap 'touch saved; scontrol requeue $SLURM_JOB_ID' USR1
touch ready
while :; do sleep 0.1; done
END
submit job job.sh
await test -e ready
scancel -b -s USR1 "$job"
await_state "$job" PENDING
scontrol update JobId="$job" StartTime=now
await_state "$job" COMPLETED
show grep attempt out
show fields job "$job" Restarts Requeue
