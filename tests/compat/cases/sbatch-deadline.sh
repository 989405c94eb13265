submit job -H -t 5 --deadline=2037-01-02T03:04:05 --wrap true
show fields job "$job" Deadline
show squeue -h -O Deadline
submit job -t 5 --deadline=now+1hour --wrap true
await_state "$job" COMPLETED
