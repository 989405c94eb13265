# What a task learns about its step.
names='STEP_ID|STEPID|NTASKS|NPROCS|NNODES|STEP_NUM_NODES|STEP_NUM_TASKS|STEP_TASKS_PER_NODE|TASKS_PER_NODE|GTIDS|NODEID|JOB_NAME'
report="[ \$SLURM_PROCID != 0 ] || env | grep -E '^SLURM_($names)=' | sort | xargs"
salloc -Q -n 4 -J outer bash -c 'srun sh -c "$0"; srun -n 2 sh -c "$0"' "$report"
show srun -Q sh -c '[ "$SLURM_TASK_PID" = $$ ] && echo own pid'
