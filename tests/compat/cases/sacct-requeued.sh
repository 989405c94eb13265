# A requeued job has a record for each attempt, which -D shows.
submit job --requeue --wrap "[ -n \"\$SLURM_RESTART_COUNT\" ] || { touch ready; $BLOCK; }"
await test -e ready
sleep 1 # Slurm tells attempts apart by the second of their submission.
scontrol requeue "$job"
await_state "$job" PENDING
scontrol update JobId="$job" StartTime=now
await_state "$job" COMPLETED
await prints COMPLETED sacct -n -P -X -j "$job" -o State
show sacct -n -P -X -D -j "$job" -o JobID,State
