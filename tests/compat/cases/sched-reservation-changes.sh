# A future reservation is listed, changed and waited for.
undo sh -c 'scontrol delete ReservationName=later || true'
show scontrol create reservation ReservationName=later StartTime=2037-01-01T08:00 Duration=2:00:00 Nodes=ALL Users="$USER" Flags=maint
show fields reservation later StartTime EndTime Duration Nodes State
show scontrol update ReservationName=later Duration=1-0
show sinfo -T
submit job -t 5 --reservation=later --wrap true
await_reason "$job" Reservation
show squeue -h -R later -o '%v %T'
refused 'Requested reservation is in use' scontrol delete ReservationName=later
refused 'Requested reservation is invalid' sbatch --reservation=other --wrap true
show scancel -R later
await_end "$job"
show scontrol delete ReservationName=later
show scontrol show reservation
