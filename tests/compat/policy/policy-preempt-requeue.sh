# A job of a higher tier takes the node, and the job that had it goes back to the queue.
submit low -p again -t 5 -n 8 --wrap "touch ready; $BLOCK"
await test -e ready
submit high -n 8 --wrap "$BLOCK"
await_state "$high" RUNNING
await_state "$low" PENDING
show fields job "$low" Restarts
