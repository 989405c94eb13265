# Ranks, variables, step ids and exit statuses across the components of a job.
cat >task <<'END'
#!/bin/sh
echo "rank $SLURM_PROCID/$SLURM_NTASKS node $SLURM_NODEID/$SLURM_NNODES step $SLURM_STEP_ID" \
    "$SLURM_TASKS_PER_NODE gpus=$SLURM_GPUS_ON_NODE offset=$((SLURM_JOB_ID - SLURM_JOB_ID_HET_GROUP_0))" "$@"
END
chmod +x task
cat >script <<'END'
#!/bin/bash
env | grep -E '^SLURM_(HET_SIZE|(NTASKS|JOB_NUM_NODES|TASKS_PER_NODE|MEM_PER_NODE)(_HET_GROUP_.)?)=' | LC_ALL=C sort
srun -l --het-group=0,1 ./task both | sort
srun -l --het-group=1 ./task second | sort
srun -l ./task first | sort
srun -l -n1 ./task a : -N2 -n2 ./task b | sort
srun -n1 sh -c 'exit 3' : -N1 -n1 sh -c 'exit 5' 2>/dev/null
echo "status $?"
srun true : true : true 2>&1 | grep -o 'het group value.*'
exit 4
END
submit job -o log --mem=500 -n2 : -N2 --ntasks-per-node=2 -n4 --gres=gpu:1 script
await_sacct "$job"
cat log
sacct -n -P -j "$job" -o JobID,State,ExitCode | sed "s/^$job/JOB/"
sacct -n -P -X -j "$job+1" -o JobID | sed "s/^$job/JOB/"
sacct -n -P -X -j "$job" --whole-hetjob=no -o JobID | sed "s/^$job/JOB/"
sacct -n -P -X -j "$job+1" --whole-hetjob=yes -o JobID | sed "s/^$job/JOB/"
