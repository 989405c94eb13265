# --test-only says when and where a job would start, and queues nothing.
show sbatch --test-only -n 2 -p short --wrap true
srun --test-only -c 3 true 2>&1 | sed "s/Job [0-9]* /Job ID /"
refused 'Requested node configuration is not available' sbatch --test-only --mem=9000 --wrap true
refused 'Invalid partition name specified' sbatch --test-only -p nowhere --wrap true
show squeue -h
