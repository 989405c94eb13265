# Before a maintenance window only the jobs that end in time may start.
undo sh -c 'scontrol delete ReservationName=works || true'
scontrol create reservation ReservationName=works StartTime=now+1hour Duration=60 Nodes=ALL Users="$USER" Flags=maint,ignore_jobs
submit long -t 120 --wrap true
submit short -t 5 --wrap true
await_state "$short" COMPLETED
await eval 'squeue -h -j "$long" -o %r | grep ReqNodeNotAvail'
show squeue -h -o '%T %r'
scontrol delete ReservationName=works
await_state "$long" COMPLETED
