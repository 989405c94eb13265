# An association's QOS list and its default decide a job's QOS.
undo sacctmgr -i delete qos usual,barred
undo sacctmgr -i delete account lab
sacctmgr -i add qos usual,barred >/dev/null
sacctmgr -i add account lab qos=usual,normal defaultqos=usual >/dev/null
sacctmgr -i add user "$USER" account=lab >/dev/null
show sacctmgr -n -P show assoc account=lab format=User,QOS,DefaultQOS
await sbatch --test-only -A lab --wrap true
submit job -H -A lab --wrap true
show squeue -h -A lab -o '%a %q'
show scontrol update JobId="$job" QOS=normal
show squeue -h -o '%a %q'
show scancel -A lab
await_sacct "$job"
