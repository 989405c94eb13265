# srun --jobid takes a task of an array by its index.
submit array -a 4-5 -o /dev/null --wrap "$BLOCK"
await_state "${array}_4" RUNNING
await_state "${array}_5" RUNNING
for task in 4 5; do
    id=$(srun --jobid="${array}_$task" --overlap printenv SLURM_JOB_ID)
    squeue -h -j "$id" -o '%A %K' | grep "^$id " | cut -d ' ' -f 2
done
touch go
await_end "$array"
