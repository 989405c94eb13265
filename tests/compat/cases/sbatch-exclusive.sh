# --exclusive takes every CPU of the node, and others wait.
submit whole --exclusive -o out --wrap "echo \$SLURM_CPUS_ON_NODE \$SLURM_JOB_CPUS_PER_NODE; $BLOCK"
await_state "$whole" RUNNING
submit other --wrap true
await_reason "$other" Resources
show squeue -h -S i -o '%i %T %C %h'
show sinfo -h -p main -o '%T %C'
touch go
await_end "$whole"
show cat out
