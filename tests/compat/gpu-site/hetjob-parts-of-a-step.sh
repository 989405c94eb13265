# In an ordinary job, each part of a step gets nodes of its own.
cat >script <<'END'
#!/bin/bash
tell='echo "$SLURM_PROCID/$SLURM_NTASKS $SLURM_NODEID/$SLURM_NNODES $SLURM_STEP_ID $SLURM_STEP_TASKS_PER_NODE"'
srun -l -n1 sh -c "$tell" : -N2 -n2 sh -c "$tell" | sort
srun -N1 true : -N3 true 2>&1 | grep -o 'Allocation failure of 3 nodes: job size of 3'
srun -n1 -w "$SLURMD_NODENAME" : -n1 -w "$SLURMD_NODENAME" true 2>&1 | grep -o 'overlaps with excluded'
END
submit job -o log -N3 script
await_sacct "$job"
cat log
sacct -n -P -j "$job" -o JobID,NTasks | sed "s/^$job/JOB/" | grep -F JOB.0
