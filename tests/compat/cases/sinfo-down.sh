# A node that is set down ends its job.
undo sh -c 'scontrol update NodeName=n1 State=RESUME 2>/dev/null; until sinfo -h -o %T | grep -qx idle; do sleep 0.1; done'
submit job --no-requeue --wrap "$BLOCK"
await_state "$job" RUNNING
refused 'You must specify a reason' scontrol update NodeName=n1 State=DOWN
show scontrol update NodeName=n1 State=DOWN Reason='bad disk'
await_state "$job" NODE_FAIL
