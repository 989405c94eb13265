# What --mem-bind tells a job, its steps, and the daemons of mpirun.
listing='env | grep ^SLURM_MEM_BIND | sort | xargs'
for how in local prefer,local; do
    salloc -Q -n1 --mem-bind=$how sh -c "$listing; srun sh -c '$listing'; srun --external-launcher sh -c '$listing'"
done
