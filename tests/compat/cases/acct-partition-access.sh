# A partition may admit only some accounts.
undo sacctmgr -i delete account inside,outside
undo scontrol update PartitionName=short AllowAccounts=ALL
sacctmgr -i add account inside,outside >/dev/null
sacctmgr -i add user "$USER" account=inside,outside >/dev/null
await sbatch --test-only -A outside --wrap true
show scontrol update PartitionName=short AllowAccounts=inside
show fields partition short AllowAccounts
show srun -Q -p short -A inside printenv SLURM_JOB_ACCOUNT
show quiet srun -Q -I -p short -A outside true
