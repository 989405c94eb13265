# sattach --layout says where the tasks of a step are.
submit job -n 2 --wrap "srun sh -c 'touch ready\$SLURM_PROCID; $BLOCK; echo rank \$SLURM_PROCID'"
await test -e ready0 -a -e ready1
sattach --layout "$job.0" | grep -E 'tasks|Node' | tr -s ' \t' ' '
show quiet sattach "$job.5"
