# The options that bind GPUs and memory are kept with the job, and passed on to its steps.
shown() {
    echo "$*:"
    salloc -Q "$@" sh -c 'scontrol show job $SLURM_JOB_ID | grep -oE "(TresBind|Gres[A-Za-z]*|CoreSpec)=\S+"
                          env | grep -E "^SLURM_(TRES|GPU|MEM)_BIND" | sort'
}
shown --gpus=2 --gpu-bind=verbose,closest --gres-flags=enforce-binding
shown --gpus=2 --tres-bind=gres/gpu:map:1,0 --gres-flags=disable-binding,multiple-tasks-per-sharing
shown -n2 --gpus-per-task=1 --mem-bind=v,prefer,map_mem:0
show srun -S1 true
show sbatch -S1 --thread-spec=1 --wrap true
show sbatch --gres-flags=allow-task-sharing --wrap true
show quiet srun --gpus=1 --gres-flags=near true
show quiet srun --gpus=1 --gpu-bind=near true
show quiet srun --gpus=1 --tres-bind=gpu:closest true
show quiet srun --mem-bind=near true
