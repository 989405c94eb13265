# Which cores and GPUs a job gets of an idle node.
given() {
    submit job -w n1 "$@" --wrap "$BLOCK"
    await_state "$job" RUNNING
    echo "$*: $(scontrol -d show job "$job" | grep -oE 'CPU_IDs=\S+|IDX:[^)]+' | xargs)"
    scancel "$job"
    await_end "$job"
}
given -N1 -n4
given -N1 -n4 -m block:block
given -N1 -n3 -c3
given -N1 -n4 --gpus=1
given -N1 -n4 -c2 --gpus-per-task=1
given -N1 -n12 --gpus=2 --gres-flags=enforce-binding
sinfo -h -p main -o %G | grep -o 'gpu:[^ ,]*'
show quiet sbatch -N1 -n1 -c12 --gpus=1 --gres-flags=enforce-binding --wrap true
show quiet sbatch -N1 -n1 --gpus=3 --gres-flags=enforce-binding --wrap true
