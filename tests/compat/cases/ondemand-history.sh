# Open OnDemand's questions to sacct and sacctmgr.
submit job -J past -c 2 --mem=2G -t 30 --wrap true
await_sacct "$job"
sacct -P --delimiter $'\x1f' -n --units G --allocations --state CD,F -j "$job" -S 2020-01-01 -E now+1day \
    -o User,JobId,JobName,ReqMem,AllocCPUS,ReqCPUS,Timelimit,State,MaxRSS,Partition,Submit,Start,End,ReqTRES |
    tr '\037' '|'
undo sacctmgr -i delete account portal
sacctmgr -i add account portal >/dev/null
sacctmgr -i add user "$USER" account=portal >/dev/null
sacctmgr -nP show users withassoc format=account,cluster,partition,qos where "user=$USER" | grep ^portal
