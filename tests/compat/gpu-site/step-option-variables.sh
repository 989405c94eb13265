# A task's variables tell of its step's options, where those differ from its job's.
cat >script <<'END'
#!/bin/bash
names='JOB_NAME|CPUS_PER_TASK|TRES_PER_TASK|NTASKS_PER_(NODE|CORE|TRES)|THREADS_PER_CORE|OVERCOMMIT'
names+='|DISTRIBUTION|MPI_TYPE|MEM_PER_[A-Z]*|GPUS_ON_NODE'
for options in '' '-n1 -c1 -J other' '-n2 -c1 --gpus-per-task=1' '-n2 --ntasks-per-node=2 --threads-per-core=1' \
    '-n4 --gpus=2 --ntasks-per-gpu=2' '-n2 -O --mpi=pmi2 --mem=10 --gres=none' -Q; do
    read -ra words <<<"$options"
    echo "$options:" $(srun "${words[@]}" sh -c '[ $SLURM_PROCID != 0 ] || env' |
        grep -E "^(SLURM_($names)|SRUN_DEBUG|SLURMD_(DEBUG|TRES_BIND))=" | sed 's/=\(gres.*\),\(cpu=.*\)/=\2,\1/' | LC_ALL=C sort)
done
END
submit job -J whole -N1 -n4 -c2 --gres=gpu:2 -o log script
await_end "$job"
cat log
[[ $(srun printenv SLURM_JOB_GROUP SLURM_PRIO_PROCESS | paste -sd ' ') == "$(id -gn) $(nice)" ]] && echo group and priority
