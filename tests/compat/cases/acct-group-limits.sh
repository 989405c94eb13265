# An account's limits on CPUs and jobs are shared by what runs below it.
undo sacctmgr -i delete account team,group
sacctmgr -i add account group GrpTRES=cpu=3 >/dev/null
sacctmgr -i add account team parent=group >/dev/null
sacctmgr -i add user "$USER" account=team >/dev/null
await sbatch --test-only -A team --wrap true
submit a -A team -c 2 --wrap "$BLOCK"
submit b -A team -c 2 --wrap "$BLOCK"
await_reason "$b" AssocGrpCpuLimit
sacctmgr -i modify account group set GrpTRES=cpu=4 GrpJobs=2 >/dev/null
await_state "$b" RUNNING
submit c -A team --wrap true
await eval 'squeue -h -j "$c" -o %r | grep -x "AssocGrp.*Limit"'
touch go
await_sacct "$a" "$b" "$c"
show sacct -n -P -X -j "$a,$b,$c" -o Account,State
