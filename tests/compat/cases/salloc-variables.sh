# What salloc tells its command, and the SALLOC_* variables that it reads.
names='JOB_NAME|JOB_PARTITION|NTASKS|CPUS_PER_TASK|JOB_CPUS_PER_NODE|MEM_PER_NODE|JOB_NODELIST|JOB_NUM_NODES|TASKS_PER_NODE|SUBMIT_DIR|CLUSTER_NAME'
salloc -Q -J mine -n 2 -c 2 --mem=1G env | grep -E "^SLURM_($names)=" | sort
SALLOC_PARTITION=short SALLOC_TIMELIMIT=4 show salloc -Q sh -c 'squeue -h -j $SLURM_JOB_ID -o "%j %P %l"'
mkdir there
show salloc -Q -D there pwd
