# Licenses can be reserved without nodes.
undo sh -c 'scontrol delete ReservationName=seats || true'
scontrol create reservation ReservationName=seats StartTime=now Duration=30 Licenses=lic:2 Users="$USER" Flags=license_only
submit outside -t 5 -L lic --wrap true
submit inside -t 5 -L lic --reservation=seats --wrap true
await_state "$inside" COMPLETED
show squeue -h -o '%i %T'
show fields reservation seats Licenses NodeCnt State
