# Of a step's counts of GPUs, the one for each node outranks the one for each task, and that a total.
cat >script <<'END'
#!/bin/bash
for options in "$@"; do
    read -ra words <<<"$options"
    echo "$options:" $(srun "${words[@]}" bash -c \
        'echo $SLURM_PROCID $(tr , "\n" <<<"$CUDA_VISIBLE_DEVICES" | grep -c "^[0-9]")/${SLURM_GPUS_ON_NODE-0}' |
        sort -n | cut -d ' ' -f 2)
done
END
steps() {
    echo "== $1"
    read -ra words <<<"$1"
    submit job "${words[@]}" -o log script "${@:2}"
    await_end "$job"
    cat log
}
steps '-N2 -n4 --exclusive' '' --gpus=4 --gpus=1 '--gpus=2 --gpus-per-task=1' '--gres=gpu:3 --gpus-per-task=1' \
    '-n2 --gres=gpu:2 --gpu-bind=single:1' --ntasks-per-gpu=2
steps '-N2 -n4 --gpus-per-node=2' --gpus=2 --gres=gpu:1 --gpus-per-task=1
steps '-N1 -n2 --tres-per-task=gres/gpu=2' '' -n1 --gpu-bind=none --gres=none
SLURM_STEP_GRES=none steps '-n1 --gres=gpu:2' '' --gres=gpu:1
