# -v lists the options, and names the job and the step. A variable turns it on too.
srun -v -n 2 -t 3 -l -J named true 2>&1 | grep -E ' : |defined options|jobid|launching'
SLURM_DEBUG=1 srun true 2>&1 | grep -E 'verbose|launching'
SBATCH_DEBUG=4 sbatch -H -t 1-2 --wrap true 2>&1 | grep -E '^sbatch: (time|verbose|hold)'
