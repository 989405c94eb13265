# Padding, several ranges in a name, sorting, and the job's own list.
show scontrol show hostnames 'r[1-2]n[08-10],login'
show scontrol show hostlist n3,n1,n2,n2
show scontrol show hostlistsorted n10,n9,m1
SLURM_NODELIST='a[1-2]' SLURM_JOB_NODELIST='a[1-2]' show scontrol show hostnames
printf '%s\n' n1 n2 n4 >list
show scontrol show hostlist "$PWD/list"
