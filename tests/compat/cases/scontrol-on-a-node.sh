# What scontrol says of the node where it runs.
cat >script <<SCRIPT
#!/bin/bash
srun -n2 bash -c 'touch task\$SLURM_PROCID; $BLOCK' &
until [ -e task0 ] && [ -e task1 ]; do sleep 0.1; done
scontrol pidinfo \$\$ | sed -E 's/ends at .*/ends at TIME/; s/is [0-9]+ /is N /'
scontrol listpids \$SLURM_JOB_ID.0 | awk '\$4 != "-" { print \$2, \$3, \$4, \$5 }'
scontrol listpids \$SLURM_JOB_ID.7 2>&1 | sed 's/ on node.*//'
scontrol listjobs | awk -v job=\$SLURM_JOB_ID 'NR == 1 || \$1 == job'
scontrol liststeps | awk -v job=\$SLURM_JOB_ID 'NR == 1 || \$1 == job'
scontrol show slurmd | grep -c "^Active Steps .*\$SLURM_JOB_ID\.0"
touch go
wait
SCRIPT
submit job -N1 -n2 -t5 -o out script
await_end "$job"
cat out
show scontrol listpids x
refused 'Failed to locate job for requested pid' env SLURMD_NODENAME=n1 scontrol pidinfo 1
