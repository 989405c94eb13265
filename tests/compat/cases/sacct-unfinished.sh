# Jobs that wait, run, or were cancelled before they began.
submit running -t 5 --wrap "$BLOCK"
submit waiting -n 8 -t 5 --wrap true
submit cancelled -n 8 -t 5 --wrap true
await_state "$running" RUNNING
scancel "$cancelled"
await_sacct "$cancelled"
await prints $'main|RUNNING\nmain|PENDING' sacct -n -P -X -j "$running,$waiting" -o Partition,State
show sacct -n -P -X -j "$running,$waiting" -o JobID,State,Start,End,NodeList,ReqCPUS,ExitCode
show by_uid sacct -n -P -j "$cancelled" -o State,End,Elapsed,NodeList,AllocTRES
