# --kill-on-invalid-dep cancels a job that could otherwise wait for ever.
submit bad -H --wrap false
submit killed -d "afterok:$bad" --kill-on-invalid-dep=yes --wrap true
submit kept -d "afterok:$bad" --kill-on-invalid-dep=no --wrap true
scontrol release "$bad"
await_state "$killed" CANCELLED
await_reason "$kept" DependencyNeverSatisfied
show squeue -h -o '%i %T %E'
refused 'Job dependency problem' sbatch -d "sometime:$kept" --wrap true
refused 'Job dependency problem' sbatch -d afterok: --wrap true
