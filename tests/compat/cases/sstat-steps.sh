# sstat shows one step, all of them, or the script.
submit job -n 2 --wrap "srun sh -c 'touch ready\$SLURM_PROCID; $BLOCK'"
await test -e ready0 -a -e ready1
show sstat -P -j "$job.0" -o JobID,NTasks
show sstat -n -p -j "$job.batch" -o JobID,NTasks
show sorted sstat -n -P -a -j "$job" -o JobID
show sstat -j "$job.0" --format=JobID%14,NTasks
show quiet sstat -n -j 799999
