# srun says that its step was cancelled.
srun -J victim sh -c 'touch up; exec sleep 60' 2>messages &
await test -e up
scancel -n victim
wait $!
echo "exit $?"
grep -oE 'Job step aborted|task 0: Terminated' messages
