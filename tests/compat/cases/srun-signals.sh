# srun passes USR1 on to its tasks. Cancelling its job ends it.
srun -Q -J target sh -c 'trap "touch told" USR1; touch ready; while :; do sleep 0.1; done 2>/dev/null' 2>/dev/null &
await test -e ready
kill -USR1 $!
await test -e told
scancel -n target
wait $!
echo "status $?"
