# With PreemptMode=CANCEL, only as many jobs as need be are ended, as PREEMPTED.
submit big -p once -n 6 --wrap "touch big; $BLOCK"
submit peer -n 2 --wrap "touch peer; $BLOCK"
await test -e big -a -e peer
submit high -n 4 --wrap "$BLOCK"
await_state "$high" RUNNING
await_sacct "$big"
show sacct -n -P -X -j "$big" -o State
show squeue -h -S i -o '%i %T'
