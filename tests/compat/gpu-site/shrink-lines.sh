# After a shrink, a plain srun takes the nodes that are left. sacct has a line for each size.
cat >job.sh <<'END'
#!/bin/bash
sleep 1
scontrol update JobId="$SLURM_JOB_ID" NodeList='n[1-2]' >/dev/null
srun printenv SLURMD_NODENAME | sort
END
submit job -N3 -w 'n[1-3]' -o log job.sh
await_sacct "$job"
cat log
sacct -n -P -X -D -j "$job" -o NodeList,State,End | sed -E 's/[0-9-]{10}T[0-9:]{8}/<time>/'
echo 'on n3:'
sacct -n -P -X -D -j "$job" -N n3 -o NodeList,State
