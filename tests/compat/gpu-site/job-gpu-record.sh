# A job's record has its GPUs in the ways that it asked for them, and what it holds.
asked() {
    submit job -H "$@" --wrap true
    echo "$*:" $(squeue -h -j "$job" -o %D) \
        $(scontrol show job "$job" | grep -oE '\b(MinMemory|CpusPerTres|MemPerTres|TresPer|NtasksPerTRES)\S*')
    scancel "$job"
}
asked --gpus=2 --cpus-per-gpu=2 --mem-per-gpu=1G
asked --gpus=4 --gpus-per-node=2 --gpus-per-task=1
asked --gpus-per-socket=1 --sockets-per-node=2
asked -n2 -c2 --gpus-per-task=a100:1
asked -n20

held() {
    echo "$*:" $(quiet salloc "$@" sh -c 'scontrol -d show job $SLURM_JOB_ID' | grep -oE 'JOB_GRES=\S*|Mem=\S*')
    await prints '' squeue -h
}
held --exclusive --gres=gpu:1 --mem-per-gpu=50
held --gpus-per-socket=1 --sockets-per-node=1 -c12
held -p pergpu --gres=gpu:1 --exclusive

refused 'mutually exclusive' sbatch --gpus=1 --cpus-per-gpu=1 -c2 --wrap true
refused 'mutually exclusive' sbatch --gpus=2 --ntasks-per-gpu=1 --ntasks-per-node=2 --wrap true
refused 'differ from --ntasks-per-node' sbatch -N1 --gpus-per-node=2 --gpus-per-task=1 --ntasks-per-node=1 --wrap true
refused 'configuration is not available' sbatch -N1 -n4 --ntasks-per-node=2 --wrap true
refused 'configuration is not available' sbatch --exclusive --mem-per-cpu=2000 --wrap true
refused 'configuration is not available' sbatch --mincpus=999999 --wrap true

undo scontrol update PartitionName=main JobDefaults=
scontrol update PartitionName=main JobDefaults=DefMemPerGPU=7
scontrol show partition | grep -o 'JobDefaults=.*'
held --gpus=2
