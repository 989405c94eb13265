# The variables that tell a script of its options. Its srun reads them as its own.
seen() {
    submit job -o log "$@" --wrap "/usr/bin/env | grep -E '^(SLURM_($names)|CUDA_VISIBLE_DEVICES)='"
    await_end "$job"
    echo "$*:" $(sort log)
}
names='TRES_PER_TASK|HINT|EXPORT_ENV|OPEN_MODE|MEM_PER_.*|GPUS_PER_.*|CPUS_PER_.*'
export CUDA_VISIBLE_DEVICES=3
seen -c2 --hint=nomultithread --export=ALL,FOO=1 --open-mode=append
names+='|GPUS'
seen -n4 -c2 --gpus-per-task=a100:1 --mem-per-gpu=1G
seen --gpus=4 --cpus-per-gpu=2 --mem=0
submit job -o log --wrap 'test -r "$SLURM_CONF" && echo $((SLURM_JOB_END_TIME - SLURM_JOB_START_TIME))'
await_end "$job"
cat log
