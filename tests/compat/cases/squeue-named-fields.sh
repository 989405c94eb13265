# Fields that have a name and no letter.
submit job -J named -n 2 -c 2 --mem=1G -t 30 -o "$PWD/out" -e "$PWD/err" --wrap "$BLOCK"
await_state "$job" RUNNING
for name in ArrayJobID ArrayTaskID BatchFlag BatchHost Cluster cpus-per-task EligibleTime \
    MinMemory NumTasks NumNodes Requeue RestartCnt ReasonList StdIn StdOut StdErr tres-alloc; do
    squeue -O "$name:" | paste -sd ' ' | sed 's/,billing=[0-9]*//'
done
