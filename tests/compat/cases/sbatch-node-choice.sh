# --nodelist, --exclude, --nodefile and a range of node counts.
submit job -H -w n1 -N 1-4 --wrap "$BLOCK"
show squeue -h -o '%n|%x|%D'
show fields job "$job" ReqNodeList ExcNodeList
scontrol release "$job"
await_state "$job" RUNNING
show squeue -h -o '%N|%D'
echo n1 >nodes
submit job -H -F nodes --wrap true
show fields job "$job" ReqNodeList
refused 'Invalid node name specified' sbatch -w n9 --wrap true
refused 'Invalid node name specified' sbatch -x n9 --wrap true
refused 'Requested node configuration is not available' sbatch -x n1 --wrap true
