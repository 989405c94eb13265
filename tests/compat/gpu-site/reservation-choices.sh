# A job runs in any of the reservations that it names, or in a magnetic one that has room.
create() {
    undo scontrol delete ReservationName="$1"
    scontrol create reservation ReservationName="$1" StartTime=now Duration=10 Users="$USER" "${@:2}"
}
create one Nodes=n3
create two Nodes=n4 Flags=MAGNETIC
submit first --exclusive --reservation=one,two --wrap "$BLOCK"
await_state "$first" RUNNING
submit second --exclusive --reservation=one,two --wrap "$BLOCK"
await_state "$second" RUNNING
squeue -h -j "$first,$second" -o '%N %v' | sort
scancel "$first" "$second"
await_end "$first" "$second"
submit drawn --wrap "$BLOCK"
await_state "$drawn" RUNNING
submit wide -N2 --wrap "$BLOCK"
await_state "$wide" RUNNING
squeue -h -j "$drawn,$wide" -o '%N %v' | sort
refused 'reservation is invalid' sbatch --reservation=one,three --wrap true
touch go
await_end "$drawn" "$wide"
