# write batch_script gives back the script as it was submitted.
printf '%s\n' '#!/bin/sh' '#SBATCH -H' 'echo "original"' >job.sh
submit job job.sh
rm job.sh
show scontrol write batch_script "$job" -
show scontrol write batch_script "$job"
show scontrol write batch_script "$job" copy.sh
show cmp "slurm-$job.sh" copy.sh
submit job -H --wrap 'echo wrapped'
scontrol write batch_script "$job" - | grep -v '^# '
