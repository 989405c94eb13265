# A QOS with a higher priority moves its jobs ahead.
undo sacctmgr -i delete qos urgent
sacctmgr -i add qos urgent Priority=10 >/dev/null
sacctmgr -i modify user "$USER" set qos+=urgent >/dev/null
await sbatch --test-only -q urgent --wrap true
submit full -n 8 --wrap "$BLOCK"
await_state "$full" RUNNING
submit a -n 8 --wrap 'echo normal >>order'
submit b -n 8 -q urgent --wrap 'echo urgent >>order'
await eval '(($(sprio -h | wc -l) == 2))'
show sprio -h -S i -o '%i %Y %Q'
touch go
await_end "$a" "$b"
show cat order
