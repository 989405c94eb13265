# Rarer ways to change jobs.
submit array -H -a 0-3%1 --wrap true
scontrol update JobId="$array" ArrayTaskThrottle 2
scancel "${array}_2"
squeue -h -t all -j "$array" -o '%i %T'
refused 'Job is in held state' scontrol update JobId="$array" Priority=5
scancel "$array"

submit job --wrap "srun -t5 sh -c 'touch began; $BLOCK'"
await test -e began
scontrol update JobId="$job" Priority=7
squeue -h -j "$job" -o %Q
scontrol update StepId="$job.0" TimeLimit=2
fields step "$job.0" TimeLimit
refused 'Invalid job id' scontrol update StepId="$job.1" TimeLimit=2
scontrol requeuehold State=SpecialExit "$job"
await_state "$job" SPECIAL_EXIT
squeue -h -t SE -o '%t %Q'
scontrol release "$job"
squeue -h -j "$job" -o %T
scancel "$job"
