# Draining a node and taking it down are two things.
undo scontrol update NodeName=n4 State=IDLE
change() {
    scontrol update NodeName=n4 "$@"
    fields node n4 State | sed 's/+NOT_RESPONDING//'
    sinfo -h -n n4 -p main -o %T | tr -d '*'
}
change State=DOWN Reason=a
change State=DRAIN Reason=b
sinfo -h -N -p main -t 'down&drain' -o %N
change State=UNDRAIN
change State=IDLE
change State=FAIL Reason=c
change State=UNDRAIN
change State=DRAIN Reason=d
change State=DOWN Reason=e
change State=RESUME
await prints idle sinfo -h -n n4 -p main -o %T
