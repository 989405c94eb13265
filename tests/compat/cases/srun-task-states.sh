# When --wait ends a step, srun says which tasks still ran. It reports a task epilog that fails.
srun -n 4 -W 1 sh -c 'case $SLURM_PROCID in 1) exit ;; 2) exit 3 ;; esac; exec sleep 60' 2>&1 |
    grep -E 'First|StepId=[0-9.]+ task|Terminating|aborted|0,3: Killed' | sed 's/: Waiting.*//'
srun --task-epilog=/bin/false true 2>&1 | grep -o 'error: TaskEpilog.*'
