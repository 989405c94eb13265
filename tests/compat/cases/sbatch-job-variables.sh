# What a job learns about where it came from and what it holds.
mkdir elsewhere
submit job -J told -p short -D elsewhere -o out --mem-per-cpu=200 -c 2 --wrap \
    'pwd; env | grep -E "^(SLURM_(JOB_NAME|JOB_PARTITION|JOB_QOS|SUBMIT_DIR|MEM_PER_CPU|MEM_PER_NODE|JOB_NUM_NODES|NNODES|NODEID|PROCID|LOCALID|CLUSTER_NAME|JOBID|NODELIST|JOB_USER|GTIDS)|SLURMD_NODENAME|ENVIRONMENT)=" | sort'
await_end "$job"
show cat elsewhere/out
