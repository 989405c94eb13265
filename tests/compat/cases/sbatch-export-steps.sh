# The script's srun exports what sbatch was told to export.
submit job -o out --export=PATH,KEPT=1 \
    --wrap 'export OWN=2; echo "$SLURM_EXPORT_ENV"; srun env | grep -E "^(KEPT|OWN)="
            srun --export=ALL printenv OWN'
await_end "$job"
cat out
