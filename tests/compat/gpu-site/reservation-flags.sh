# Which flags go together, and how a reservation's nodes change.
undo scontrol delete ReservationName=r
create() { scontrol create reservation ReservationName=r StartTime=now Duration=10 Users="$USER" "$@"; }
shown() { fields reservation r Nodes NodeCnt Flags; }
for flags in HOURLY,WEEKDAY MAINT,REPLACE STATIC_ALLOC,REPLACE_DOWN TIME_FLOAT,DAILY; do
    refused 'not supported on this system' create NodeCnt=1 Flags=$flags
done
for words in Nodes=ALL PartitionName=main 'NodeCnt=1 Flags=STATIC_ALLOC,MAGNETIC' \
    'NodeCnt=1 Flags=USER_DELETE,NO_HOLD_JOBS_AFTER,PURGE_COMP=2,REPLACE,TIME_FLOAT,FLEX'; do
    # shellcheck disable=SC2086
    create $words && shown && scontrol delete ReservationName=r
done
create NodeCnt=1 Flags=DAILY
refused 'not supported on this system' scontrol update ReservationName=r Flags=WEEKLY
for words in 'Nodes=n[3-4]' Nodes=+n1,-n3 Nodes= 'NodeCnt=1 Nodes='; do
    # shellcheck disable=SC2086
    scontrol update ReservationName=r $words && shown
done
scontrol update ReservationName=r Skip && fields reservation r State
scontrol delete ReservationName=r

create NodeCnt=2 Flags=REPLACE
submit job --reservation=r --wrap "$BLOCK"
await_state "$job" RUNNING
await prints 'Nodes=n[2-3]' fields reservation r Nodes
touch go
await_end "$job"
