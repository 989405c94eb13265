# --wait ends the other tasks some seconds after the first has gone.
show quiet srun -Q -n 2 -W 1 sh -c '[ $SLURM_PROCID = 0 ] || exec sleep 600'
show quiet srun -Q -n 2 --kill-on-bad-exit=0 sh -c '[ $SLURM_PROCID = 1 ] || exit 4; sleep 1; echo survived'
