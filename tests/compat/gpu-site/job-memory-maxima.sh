# What MaxMemPerCPU and MaxMemPerNode do to a job, and to the tasks of its plain srun.
create() {
    undo scontrol delete PartitionName="$1"
    scontrol create PartitionName="$1" Nodes='n[1-4]' "${@:2}"
}
create percpu MaxMemPerCPU=500
create pernode MaxMemPerNode=1500
cat >task <<'END'
#!/bin/sh
echo "CPUs $SLURM_JOB_CPUS_PER_NODE, for each task ${SLURM_CPUS_PER_TASK:-unset}"
END
chmod +x task
on() { echo "$*: $(srun -Q -p "$@" ./task | uniq -c | sed 's/^ *//')"; }
on percpu --mem-per-cpu=2000
on percpu --mem-per-cpu=2000 -c2
on percpu --mem-per-cpu=1200 -n2
on percpu --mem=4000 -n2
on percpu -c2 -G2 --mem-per-gpu=2000
on percpu -N1 -G4 --mem-per-gpu=4000
on pernode -n20
on pernode -n4 --mem-per-cpu=900
on pernode -N1 -G2 --mem-per-gpu=1000
