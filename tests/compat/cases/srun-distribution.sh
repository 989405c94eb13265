# Layout and binding options are taken, and ranks stay in order on one node.
for option in '-m block' '-m cyclic' '--distribution=block:cyclic' '-m plane=2' '--cpu-bind=none' '--mpi=none'; do
    echo "$option: $(quiet srun -Q -n 3 $option sh -c 'echo $SLURM_PROCID.$SLURM_LOCALID' | sort | xargs)"
done
show srun -Q -m cyclic printenv SLURM_DISTRIBUTION
show quiet srun -m sideways true
show quiet srun --cpu-bind=sideways true
