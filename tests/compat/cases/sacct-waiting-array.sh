# Waiting tasks share a line.
submit array -n 8 -a 1-4 --wrap "$BLOCK"
await prints RUNNING squeue -h -j "${array}_1" -o %T
await prints "${array}_1|RUNNING"$'\n'"${array}_[2-4]|PENDING" sorted sacct -n -P -X -j "$array" -o JobID,State
show sacct -n -P -X -j "${array}_1" -o JobID,State
