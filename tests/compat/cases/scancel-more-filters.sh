# Cancel by node, QOS and --me. Ids and filters must both match.
submit running -J running --wrap "$BLOCK"
submit a -H -J a --wrap true
submit b -H -J b --wrap true
submit c -H -J c --wrap true
await_state "$running" RUNNING
show scancel -w n1
await_end "$running"
quiet scancel -n b "$a"
show squeue -h -S i -o %j
show scancel "$a,$b"
show squeue -h -o %j
show scancel --me -q normal
show squeue -h
refused 'No job identification provided' scancel
refused 'Invalid job id' scancel twelve
