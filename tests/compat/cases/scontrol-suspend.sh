# A suspended job's processes stop until it is resumed.
submit job --wrap "echo \$\$ >pid; $BLOCK"
await test -s pid
show scontrol suspend "$job"
show squeue -h -o '%t %T %N'
await grep "^State:.T" "/proc/$(<pid)/status"
touch go
show fields job "$job" JobState
show scontrol resume "$job"
await_state "$job" COMPLETED
submit held -H --wrap true
refused 'Job is pending execution' scontrol suspend "$held"
