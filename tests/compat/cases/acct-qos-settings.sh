# A QOS's settings are shown as they were given, and -1 clears a limit.
undo sacctmgr -i delete qos gold
sacctmgr -i add qos gold Priority=100 UsageFactor=2.5 GraceTime=120 MaxWall=1-12 \
    MaxTRESPerUser=cpu=4,mem=2G GrpJobs=7 Flags=DenyOnLimit,NoDecay >/dev/null
format=format=Name,Priority,UsageFactor,GraceTime,MaxWall,MaxTRESPU,GrpJobs,Flags
show sacctmgr -P show qos gold "$format"
sacctmgr -i modify qos gold set MaxWall=-1 MaxTRESPerUser=mem=-1 Flags-=NoDecay >/dev/null
show sacctmgr -n -p list qos where name=gold "$format"
show sacctmgr show qos gold format=Name%-8,Priority,MaxTRESPU%20
