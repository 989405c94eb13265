# A job can wait for one task of an array.
submit array -a 1-2 --wrap "[ \$SLURM_ARRAY_TASK_ID = 1 ] || { $BLOCK; }"
submit first -d "afterok:${array}_1" --wrap true
submit whole -d "afterok:$array" --wrap true
await_state "$first" COMPLETED
show squeue -h -j "$whole" -o '%T %r %E'
touch go
await_state "$whole" COMPLETED
