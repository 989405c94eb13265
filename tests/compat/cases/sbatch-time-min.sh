# --time-min is recorded, and a limit can be unlimited.
submit job -H -t 30 --time-min=10 --wrap true
show fields job "$job" TimeLimit TimeMin
for limit in UNLIMITED infinite 0; do
    submit job -H -t "$limit" --wrap true
    echo "$limit: $(squeue -h -j "$job" -o %l)"
done
submit job -p short -t 11 --wrap true
await_reason "$job" PartitionTimeLimit
