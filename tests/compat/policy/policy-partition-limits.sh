# With EnforcePartLimits, a job over its partition's limits is refused at once.
refused 'Requested time limit is invalid' sbatch -p again -t 11 --wrap true
refused 'Requested time limit is invalid' sbatch -p main,again -t 11 --wrap true
show squeue -h
