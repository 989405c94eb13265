# Single tasks can be released and changed.
submit array -H -a 0-5 -t 5 --wrap "$BLOCK"
show scontrol release "${array}_2"
await prints RUNNING squeue -h -j "${array}_2" -o %T
show scontrol update JobId="${array}_4" TimeLimit=3
show sorted squeue -h -r -o '%K %T %l'
show fields job "${array}_2" ArrayJobId ArrayTaskId
