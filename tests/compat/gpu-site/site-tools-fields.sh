# The fields that sites' status scripts and exporters parse, as they ask for them.
submit job -N1 -w n3 --gres=scratch:2G -t 50 --wrap "$BLOCK"
await_state "$job" RUNNING
submit range --hold -N2-3 --wrap true
submit single --hold --wrap true
show sinfo -h -N -n n3 -p main -O 'NodeList:5,Memory:8,Threads:3,Gres:40'
show sinfo -h -n n3 '-o "%n %G"'
show squeue -h -j "$job" -O 'State: ,tres-per-node: ,tres-alloc: ,NodeList:'
show squeue -a -r -h -j "$job" '-o %A|%T|%C'
fields job "$range" NumNodes
fields job "$single" NumNodes LicensesAlloc
scancel "$range" "$single"
touch go
