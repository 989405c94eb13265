# What is done to the whole of a heterogeneous job, and what to one component.
states() { squeue -h -t all -j "$job" -o '%i %T %l' | sed "s/^$job/JOB/" | sort | paste -sd ' '; }
all() { await prints "JOB+0 $1 $4 JOB+1 $2 $5 JOB+2 $3 $6" states; states; }
denied() { "$@" 2>&1 | grep -o 'not permitted on individual component'; }

submit job -H -t9 -o /dev/null -n1 : -n1 : -n1 --wrap "$BLOCK"
fields job "$((job + 1))" HetJobOffset
denied scancel "$job+1"
scontrol update JobId="$job" TimeLimit=8
scontrol update JobId="$job+1" TimeLimit=7
all PENDING PENDING PENDING 8:00 7:00 8:00
scontrol release "$job"
all RUNNING RUNNING RUNNING 8:00 7:00 8:00
echo "nodes: $(squeue -h -j "$job" -o %N | sort -u | wc -l)"
denied scontrol suspend "$job+1"
scontrol suspend "$job"
all SUSPENDED SUSPENDED SUSPENDED 8:00 7:00 8:00
scontrol resume "$job"
scancel "$job+1"
all RUNNING CANCELLED RUNNING 8:00 7:00 8:00
scontrol requeuehold "$job"
all PENDING PENDING PENDING 8:00 7:00 8:00
scancel "$job"
all CANCELLED CANCELLED CANCELLED 8:00 7:00 8:00
