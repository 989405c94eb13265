# A partition that is down queues jobs, and one that drains refuses them.
undo scontrol update PartitionName=short State=UP MaxTime=10
show scontrol update PartitionName=short State=DOWN
submit job -p short --wrap true
await_reason "$job" PartitionDown
show sinfo -h -o '%P %a'
show scontrol update PartitionName=short State=DRAIN
refused 'Required partition not available' sbatch -p short --wrap true
show scontrol update PartitionName=short State=UP MaxTime=20
await_state "$job" COMPLETED
show fields partition short State MaxTime
