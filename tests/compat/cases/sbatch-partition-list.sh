# A job may name several partitions, and runs in one that takes it.
submit job -H -p short,main -t 20 --wrap "$BLOCK"
squeue -h -o %P | tr , '\n' | sort
show squeue -h -p short -o %i
scontrol release "$job"
await_state "$job" RUNNING
show squeue -h -o '%P %l'
