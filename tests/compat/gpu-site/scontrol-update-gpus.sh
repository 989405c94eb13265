# The GPUs of a waiting job, and their CPUs and memory, can be changed.
updated() {
    local options job
    read -ra options <<<"$1"
    submit job -H "${options[@]}" --wrap "$BLOCK"
    await scontrol update JobId="$job" "$2"
    scontrol release "$job"
    await_state "$job" RUNNING
    echo "$*: $(scontrol -d show job "$job" | grep -oE 'JOB_GRES=[^ ]*')" \
        "$(fields job "$job" AllocTRES | grep -oE '(cpu|mem)=[^,]*' | paste -sd ' ')"
    scancel "$job"
    await_end "$job"
}
updated -G1 TresPerJob=gres/gpu:2
updated -n1 TresPerJob=gres/gpu:a100=3
updated -n1 TresPerNode=gres/gpu=2
updated -n2 TresPerTask=gres/gpu=1
updated '-N1 --sockets-per-node=2' TresPerSocket=gres/gpu:1
updated '--gres=gpu:4 --mem-per-gpu=500' TresPerNode=gres/gpu:1
updated -G2 CpusPerTres=gres/gpu:3
updated -G2 MemPerTres=gres/gpu:1000
