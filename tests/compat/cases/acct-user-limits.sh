# A user's limits on submitted jobs, running jobs and time.
undo sacctmgr -i delete account capped
sacctmgr -i add account capped >/dev/null
sacctmgr -i add user "$USER" account=capped MaxJobs=1 MaxSubmitJobs=3 MaxWall=10 >/dev/null
await sbatch --test-only -A capped --wrap true
submit long -A capped -t 11 --wrap true
await_reason "$long" AssocMaxWallDurationPerJobLimit
submit a -A capped --wrap "$BLOCK"
await_state "$a" RUNNING
submit b -A capped --wrap true
await_reason "$b" AssocMaxJobsLimit
show squeue -h -j "$a" -o %l
show sbatch -A capped --wrap true
scancel -A capped
await_sacct "$long" "$a" "$b"
