# requeuehold puts a running or finished job back, held.
submit job --wrap "echo ran >>log; $BLOCK"
await test -e log
show scontrol requeuehold "$job"
await_state "$job" PENDING
show fields job "$job" Priority Restarts
submit ended --wrap true
await_state "$ended" COMPLETED
show scontrol requeuehold "$ended"
await_state "$ended" PENDING
