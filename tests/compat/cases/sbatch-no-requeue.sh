# A job may forbid its own requeueing.
submit job --no-requeue --wrap "$BLOCK"
await_state "$job" RUNNING
show fields job "$job" Requeue
refused 'Requested operation is presently disabled' scontrol requeue "$job"
show scontrol update JobId="$job" Requeue=1
show fields job "$job" Requeue JobState
