# SBATCH_* variables stand for options.
SBATCH_JOB_NAME=from-env SBATCH_PARTITION=short SBATCH_TIMELIMIT=7 SBATCH_MEM_PER_NODE=300 \
    SBATCH_GRES=widget:1 SBATCH_NO_REQUEUE=1 SBATCH_ERROR=errors submit job -H --wrap true
show fields job "$job" JobName Partition TimeLimit MinMemoryNode Requeue StdErr
SBATCH_ARRAY_INX=1-3 submit job -H --wrap true
show squeue -h -j "$job" -o %i
SBATCH_WAIT=1 show sbatch -Q --wrap 'exit 3'
