# Steps, and the details of a job's allocation.
submit job -n 2 --mem=300 --wrap "srun -J inner sh -c 'touch ready; $BLOCK'"
await test -e ready
show fields step "$job.0" StepId State Partition NodeList Nodes CPUs Tasks Name TimeLimit
scontrol -d show job "$job" | grep -oE 'Nodes=n1 CPU_IDs=[^ ]* Mem=[0-9]*'
scontrol show jobid="$job" | head -n 1
scontrol sho jo "$job" | head -n 1
