# A script gives nodes back, and its later steps have the rest.
cat >job.sh <<'END'
#!/bin/bash
srun printenv SLURMD_NODENAME | sort -u
scontrol update JobId="$SLURM_JOB_ID" NumNodes=4
scontrol update JobId="$SLURM_JOB_ID" NodeList=n2
scontrol update JobId="$SLURM_JOB_ID" NodeList=n1,n3
cat "slurm_job_${SLURM_JOB_ID}"_resize.{sh,csh}
. "./slurm_job_${SLURM_JOB_ID}_resize.sh"
srun printenv SLURMD_NODENAME SLURM_JOB_NUM_NODES SLURM_JOB_NODELIST | sort
squeue -h -j "$SLURM_JOB_ID" -o '%T %D %C %N'
END
submit job -N3 -w 'n[1-3]' -n6 -o out -e err job.sh
await_end "$job"
cat out
grep ' for job ' err
