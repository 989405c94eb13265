# A job gets the defaults and the limits on memory of the partition that runs it.
create() {
    undo scontrol delete PartitionName="$1"
    scontrol create PartitionName="$1" Nodes='n[1-4]' "${@:2}"
}
create big DefMemPerCPU=700 DefaultTime=10
create node DefMemPerNode=3000
create capped MaxMemPerCPU=500 MaxTime=30
create off DefMemPerCPU=900 DefaultTime=5 State=DOWN
create brief MaxMemPerCPU=500 MaxTime=20 State=DOWN

# given 'OPTIONS' [UPDATE]
given() {
    local options job
    read -ra options <<<"$1"
    submit job -H "${options[@]}" --wrap "$BLOCK"
    # Slurm sometimes asks to try again.
    (($# == 1)) || await scontrol update JobId="$job" "$2"
    scontrol release "$job"
    await_state "$job" RUNNING
    echo "$*: $(squeue -h -j "$job" -o '%P %l')" \
        "$(fields job "$job" AllocTRES | grep -oE '(cpu|mem)=[^,]*' | paste -sd ' ')"
    scancel "$job"
    await_end "$job"
}
given '-G2' Partition=pergpu
given '-G2 -p pergpu' Partition=main
given '-G2 -p off,pergpu'
given '-p pergpu' Gres=gpu:2
given '-p pergpu --gres=gpu:2' Gres=gpu:1
given '-p pergpu --gres=gpu:2' CPUsPerTask=2
given '-n2' Partition=big
given '-n2 -p big' Partition=node
given '-n2 -p node -t 7' Partition=big
given '-n2 -p node' MinMemoryCPU=300
given '-n2 -p off,big'
given '-n2 -p off,main'
given '-n2 -p brief,main'
given '-n2 -p brief,capped'
given '-n2 -p brief,main -t 15'
given '-n1 --mem-per-cpu=2000' Partition=capped
given '-n1 --mem=2000 -p capped' Partition=main
given '-n1 --mem=2000 -p brief,main'
given '-n1 --mem=2000 -p off,capped'
