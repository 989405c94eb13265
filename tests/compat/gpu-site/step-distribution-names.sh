# SLURM_DISTRIBUTION spells out each "*".
cat >script <<'END'
#!/bin/bash
for method in '*' '*:*' '*:*:*' '*:block:*' 'cyclic:*' pack NoPack '*,pack' ,pack pack,block cyc; do
    echo "$method: $(srun -m "$method" printenv SLURM_DISTRIBUTION 2>/dev/null || echo refused)"
done
END
submit job -n1 -o log script
await_end "$job"
cat log
