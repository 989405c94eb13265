# Named fields, with part of the node in use.
submit job -c 2 --mem=500 --gres=widget:1 --wrap "$BLOCK"
await_state "$job" RUNNING
for name in AllocMem Available CPUs CPUsState DefaultTime Features NodeAI NodeAIOT NodeHost Nodes PartitionName \
    PriorityTier Reason SocketCoreThread StateCompact StateLong StateComplete Time Weight; do
    sinfo -p main -O "$name:" | paste -sd ' '
done
sinfo -h -p main -O GresUsed:40 | grep -o '^widget:1'
