# A waiting job is expected to start when the running one reaches its limit.
submit running -n 8 -t 30 --wrap "$BLOCK"
await_state "$running" RUNNING
submit waiting -n 8 -t 5 --wrap true
export SLURM_TIME_FORMAT=%s
await eval 'squeue -h --start -o %S | grep "^[0-9]"'
gap=$(($(squeue -h --start -o %S) - $(squeue -h -j "$running" -o %e)))
((gap > -61 && gap < 61)) && echo 'starts as the other ends'
show squeue -h --start -o '%i %Y %r'
