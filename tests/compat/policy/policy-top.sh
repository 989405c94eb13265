# scontrol top keeps the order of its list.
submit a -J a --begin=now+1hour --wrap true
submit b -J b --begin=now+1hour --wrap true
submit c -J c --begin=now+1hour --wrap true
scontrol top "$c,$b"
squeue -h -S -p -o %j
scancel "$a" "$b" "$c"
