# A list that is longer than the minimum of a range is a pool, and the job takes no other node.
on() { echo "$*: $(srun "$@" printenv SLURMD_NODENAME | sort | paste -sd ' ')"; }
on -N1-4 -w 'n[2-3]'
on -N2-4 -w 'n[2-3]'
undo scontrol update NodeName=n2 State=RESUME
scontrol update NodeName=n2 State=DRAIN Reason=test
on -Q -N2-4 -w 'n[1-4]'
on -Q -N1-2 -w 'n[2-3]'
