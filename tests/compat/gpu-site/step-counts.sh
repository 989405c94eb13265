# The numbers of nodes and tasks that a step inherits give way to those that are typed.
cat >script <<'END'
#!/bin/bash
for options in "$@"; do
    read -ra words <<<"$options"
    srun -Q "${words[@]}" sh -c 'echo "$SLURM_STEP_TASKS_PER_NODE tasks, $SLURM_CPUS_ON_NODE CPUs"' >out 2>errors
    echo "$options: $(sort -u out | paste -sd ';')$(sed -n '/error/{s/.*: //p;q}' errors)"
done
END
steps() {
    echo "== $1"
    read -ra words <<<"$1"
    submit job "${words[@]}" -o log script "${@:2}"
    await_end "$job"
    cat log
}
steps '-N2 -n8 --exclusive' --ntasks-per-node=1 '-N2 --ntasks-per-node=1' -N1 '-n3 --exact' '-n2 -c3 --whole' \
    '-n4 --exact --ntasks-per-core=1' '-n2 -c3 --threads-per-core=1' '-n4 -m pack' -N3 '-N2 -r1' '-n33' \
    '-n2 --gpus=4 --cpus-per-gpu=3' '--exclusive --overlap'
steps '-N2 --exclusive' '' -c4 '-N1 -c8' --exclusive '--gres=gpu:2 --ntasks-per-gpu=2' '-n40 -O'
steps '-N1 -n4 --threads-per-core=1' '-n1 --exact' -n8 '-n1 --threads-per-core=2'
