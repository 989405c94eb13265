# The layout of associations and QOS, which tools read by position.
undo sacctmgr -Qi delete qos counted
undo sacctmgr -Qi delete account metered
sacctmgr -Qi add qos counted MaxTRES=cpu=8 MaxWall=20 Priority=5 >/dev/null
sacctmgr -Qi add account metered GrpTRES=cpu=12 MaxJobs=3 MaxNodes=2 >/dev/null
records() { scontrol show assoc_mgr accounts=metered qos=counted flags=assoc,qos; }
is_cached() { records | grep -q Account=metered; }
await is_cached
# Less the ids, the shares and all TRES but the first.
records | sed -E 's/,mem=.*//; s/ ID=[0-9]+//; s/^(QOS=counted).*/\1/; /Raw/d'
show scontrol show assoc_mgr flags=qos qos=none
