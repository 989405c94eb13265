# A job with a list of QOS starts in the highest that has room for it.
for qos in lesser:1 greater:5; do
    undo sacctmgr -i delete qos "${qos%:*}"
    sacctmgr -i add qos "${qos%:*}" Priority="${qos#*:}" MaxJobsPerUser=1 >/dev/null
done
sacctmgr -i modify user "$USER" set qos+=lesser,greater >/dev/null
await sbatch --test-only --qos=lesser,greater --wrap true
submit first --qos=lesser,greater --wrap "$BLOCK"
await_state "$first" RUNNING
submit second --qos=lesser,greater --wrap "$BLOCK"
await_state "$second" RUNNING
squeue -h -j "$first,$second" -S i -o %q
refused 'Invalid qos' sbatch --qos=lesser,nosuch --wrap true
touch go
await_sacct "$first" "$second"
