# A step cannot have more than its job.
inside() { salloc -Q -n 2 --mem=200 "$@"; }
refused 'More processors requested than permitted' inside srun -n 3 true
refused 'Memory required by task is not available' inside srun --mem=300 true
show quiet inside srun -N 2 true
show inside srun -n 3 --overcommit echo fits
refused 'Invalid job id specified' srun --jobid=799999 true
