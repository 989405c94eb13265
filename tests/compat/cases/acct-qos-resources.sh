# Without DenyOnLimit, a job over a QOS limit waits and names the limit.
undo sacctmgr -i delete qos narrow
sacctmgr -i add qos narrow MaxTRESPerJob=cpu=3 MaxTRESPerUser=mem=1000 MaxWall=10 >/dev/null
sacctmgr -i modify user "$USER" set qos+=narrow >/dev/null
await sbatch --test-only -q narrow --wrap true
submit running -q narrow --mem=600 --wrap "$BLOCK"
await_state "$running" RUNNING
submit wide -q narrow -c 4 --mem=100 --wrap true
submit long -q narrow -t 11 --wrap true
submit large -q narrow --mem=600 --wrap true
await_reason "$wide" QOSMaxCpuPerJobLimit
await_reason "$long" QOSMaxWallDurationPerJobLimit
await_reason "$large" QOSMaxMemoryPerUser
show squeue -h -S i -o '%T %r'
