# Nextflow submits a wrapper with these directives, polls all of a user's jobs, and cancels by id.
cat >.command.run <<END
#!/bin/bash
#SBATCH -J nf-ALIGN_(sample_1)
#SBATCH -o $PWD/.command.log
#SBATCH --no-requeue
#SBATCH --signal B:USR2@30
#SBATCH -c 2
#SBATCH -t 00:09:00
#SBATCH --mem 1024M
#SBATCH -p short
echo "\$SLURM_JOB_NAME \$SLURM_CPUS_PER_TASK \$SLURM_MEM_PER_NODE"
echo to the same file >&2
$BLOCK
END
poll() { squeue --noheader -o '%i %t' -t all -p short -u "$USER" | grep -E "^($a|$b|$c) " | sort; }
sbatch .command.run | tee reply
a=$(grep -oE '[0-9]+' reply)
await grep -q same .command.log
b=$(sbatch -H <.command.run | grep -oE '[0-9]+')
c=$(sbatch -H <.command.run | grep -oE '[0-9]+')
await_state "$a" RUNNING
show poll
show scancel "$b" "$c"
touch go
await_state "$a" COMPLETED
show poll
show cat .command.log
