# Filters by license, QOS and several states, and the SQUEUE_* variables.
submit a -J one -L lic --wrap "$BLOCK"
submit b -H -J two -p short --wrap true
await_state "$a" RUNNING
show squeue -h -L lic -o %j
show squeue -h -q normal -S i -o %j
show squeue -h -t pd,Running -S i -o %j
show squeue -h -t S,CG -o %j
squeue -h --name=two,three --user="$UID" -o %j
SQUEUE_PARTITION=short show squeue -h -o %j
SQUEUE_STATES=R SQUEUE_FORMAT2=Name:5,State:8 show squeue -h
show quiet squeue -t sleepy
