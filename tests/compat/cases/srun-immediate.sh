# On a full cluster srun waits and says so. With --immediate it gives up.
submit full -n 8 --wrap "$BLOCK"
await_state "$full" RUNNING
refused 'Unable to allocate resources' srun --immediate=1 true
srun echo ran 2>messages &
await grep -q queued messages
touch go
wait
show cat messages
