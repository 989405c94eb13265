# srun and salloc say what keeps a job from starting, and why they give up.
salloc -H -I2 true 2>&1 | grep -v revoked
srun -H -I true 2>&1 | grep error
undo scontrol update PartitionName=short State=UP
scontrol update PartitionName=short State=DOWN
srun -p short -I true 2>&1 | grep error
salloc /no/such/program 2>&1 | grep -oE 'Nodes .* ready for job|Unable to find command "[^"]*"'
