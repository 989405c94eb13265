# A reservation of cores leaves the rest of its node to other jobs.
undo scontrol delete ReservationName=few
scontrol create reservation ReservationName=few StartTime=now Duration=10 Nodes=n1 CoreCnt=3 Users="$USER"
fields reservation few Nodes NodeCnt CoreCnt Flags CoreIDs TRES
sinfo -h -n n1 -p main -o %T
submit large -N1 -w n1 -n11 --wrap true
submit beyond --reservation=few -n7 --wrap true
submit inside --reservation=few -n6 --wrap "$BLOCK"
await_state "$inside" RUNNING
scontrol -d show job "$inside" | grep -o 'CPU_IDs=[^ ]*'
squeue -h -j "$large,$beyond" -o %T
scancel "$large" "$beyond"
submit outside -N1 -w n1 -n10 --wrap "$BLOCK"
await_state "$outside" RUNNING
scontrol -d show job "$outside" | grep -o 'CPU_IDs=[^ ]*'
refused 'can not be updated' scontrol update ReservationName=few CoreCnt=4
touch go
await_end "$inside" "$outside" "$large" "$beyond"
