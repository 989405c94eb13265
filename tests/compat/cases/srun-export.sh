# srun has --export and --chdir too.
mkdir there
export A=1 B=2
report='echo "${A-unset} ${B-unset} ${C-unset} ${SLURM_PROCID-unset}"'
for choice in ALL NONE A A,C=3 ALL,B=4; do show srun -Q --export="$choice" /bin/sh -c "$report"; done
show srun -Q -D there pwd
