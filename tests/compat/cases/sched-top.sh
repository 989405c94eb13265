# scontrol top, and a priority set by hand, reorder waiting jobs.
submit full -n 8 --wrap "$BLOCK"
await_state "$full" RUNNING
for name in a b c; do submit "$name" -n 8 -J "$name" --wrap "echo $name >>order"; done
show scontrol top "$c"
show scontrol update JobId="$a" Priority=5
show squeue -h -j "$a" -o %Q
touch go
await_end "$a" "$b" "$c"
show cat order
