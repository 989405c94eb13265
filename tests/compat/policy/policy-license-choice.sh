# A job that would take either of two licenses takes the first that is free.
submit first -L 'la:2|lb:2' --wrap "$BLOCK"
await_state "$first" RUNNING
submit second -L 'la:2|lb:2' --wrap "$BLOCK"
await_state "$second" RUNNING
submit third -L 'la:2|lb:2' --wrap true
await_reason "$third" Licenses
for job in "$first" "$second" "$third"; do fields job "$job" Licenses LicensesAlloc; done
refused 'Invalid license' sbatch -L 'la:9|lb' --wrap true
touch go
await_end "$first" "$second" "$third"
