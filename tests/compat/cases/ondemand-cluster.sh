# What Open OnDemand asks in order to draw the cluster's status and fill in its forms.
submit job -c 3 --wrap "$BLOCK"
await_state "$job" RUNNING
show sinfo '-aho %A/%D/%C'
show sinfo '-o %G'
show quiet sinfo '-ahNO ,nodehost,gres:12,statelong'
sinfo -ho $'\x1e%c\x1f%n\x1f%f' | tr '\036\037' '>|'
scontrol show part -o -M test | tr ' ' '\n' |
    grep -E '^(PartitionName|AllowAccounts|AllowQos|QoS|MaxNodes|MaxTime|MaxCPUsPerNode|TRES)='
