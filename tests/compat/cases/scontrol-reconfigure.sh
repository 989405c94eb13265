# reconfigure leaves running and waiting jobs alone.
submit running --wrap "$BLOCK"
submit held -H --wrap true
await_state "$running" RUNNING
show scontrol reconfigure
show squeue -h -S i -o '%T %r'
scontrol ping | sed 's/ at [^ ]* / at HOST /'
touch go
await_state "$running" COMPLETED
