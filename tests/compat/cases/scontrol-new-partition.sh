# Partitions can be made and deleted while the cluster runs.
undo sh -c 'scontrol delete PartitionName=extra || true'
show scontrol create PartitionName=extra Nodes=n1 MaxTime=1:00:00 DefaultTime=15
show fields partition extra PartitionName Nodes MaxTime DefaultTime TotalCPUs State
submit job -p extra --wrap "$BLOCK"
await_state "$job" RUNNING
show squeue -h -o '%P %l'
refused 'Partition is in use' scontrol delete PartitionName=extra
touch go
await_end "$job"
await scontrol delete PartitionName=extra
show sinfo -h -o %P
