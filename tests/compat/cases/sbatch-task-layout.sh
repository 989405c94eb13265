# What a job learns about its tasks and CPUs.
report='env | grep -E "^SLURM_(NTASKS|NPROCS|NTASKS_PER_NODE|TASKS_PER_NODE|CPUS_PER_TASK|CPUS_ON_NODE|JOB_CPUS_PER_NODE)=" | sort | xargs'
requests=('-n 3' '-c 4' '-N 1 --ntasks-per-node=2 -c 3' '-n 2 --mincpus=5' '-n 12 -N 1 --overcommit')
for i in "${!requests[@]}"; do submit "job$i" -o "out$i" ${requests[i]} --wrap "$report"; done
await_end "$job0" "$job1" "$job2" "$job3" "$job4"
for i in "${!requests[@]}"; do echo "${requests[i]}: $(<"out$i")"; done
