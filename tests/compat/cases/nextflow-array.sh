# Nextflow's job arrays count from 0, discard their output, and are polled as JOB_INDEX.
cat >.command.run <<END
#!/bin/bash
#SBATCH --array 0-2
#SBATCH -J nf-SPLIT_(1)
#SBATCH -o /dev/null
#SBATCH --no-requeue
#SBATCH --signal B:USR2@30
#SBATCH --mem-per-cpu 512M
touch started-\$SLURM_ARRAY_TASK_ID
$BLOCK
exit \$SLURM_ARRAY_TASK_ID
END
submit array .command.run
await test -e started-0 -a -e started-1 -a -e started-2
show scancel "${array}_2"
await_end "${array}_2"
touch go
await_end "$array"
squeue --noheader -o '%i %t' -t all -u "$USER" | grep "^${array}_" | sort
