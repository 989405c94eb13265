# A type of binding takes the place of --hint, which then leaves no thread idle.
for binding in quiet threads cores none; do
    echo "$binding:" "$(quiet srun -n1 -c4 --hint=nomultithread --cpu-bind=$binding printenv SLURM_CPUS_ON_NODE)" \
        "$(SLURM_HINT=nomultithread srun -n1 -c4 --cpu-bind=$binding printenv SLURM_CPUS_ON_NODE)"
done
