# Each kind of impossible deadline has its own words.
last() { "$@" 2>&1 | tail -n 1; }
last sbatch --deadline=now+1hour --time-min=90 --wrap true
last sbatch --deadline=now+1hour --time=90 --wrap true
last sbatch --time=10 --time-min=20 --wrap true
last sbatch --begin=now+3hour --deadline=now+1hour --wrap true
last salloc --deadline=now+1hour --time-min=90 true
last srun --mincpus=999999 true
