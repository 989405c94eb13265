# Which options each component gets from the script, the command line and the component before it.
cat >script <<'END'
#!/bin/sh
#SBATCH -n1 -t4 --mem=100 -J first
#SBATCH hetjob
#SBATCH -n2 -c2
#SBATCH hetjob
#SBATCH -n3 --mem=50
END
for options in '' '-n5 -t9 -p pergpu' '-n5 : -n6 -t8' '-n5 : -n6 : -n7 : -n8 -J last'; do
    echo "sbatch $options"
    # shellcheck disable=SC2086
    submit job -H $options script
    squeue -h -j "$job" -O HetJobOffset:3,NumTasks:3,cpus-per-task:3,TimeLimit:6,MinMemory:6,Name:7,Partition:7,Reason |
        sed 's/ *$//' | sort
    scancel "$job"
done
echo "from a later component"
submit job -n1 : -n1 -t3 --mem=300 : -H -t5 -J late --wrap true
squeue -h -j "$job" -O HetJobOffset:3,TimeLimit:6,MinMemory:6,Name:5,Reason | sed 's/ *$//' | sort
scancel "$job"
refused 'Invalid job array' sbatch -a 1-2 : -n1 --wrap true
refused 'Invalid partition' sbatch -n1 : -p nowhere --wrap true
refused 'within an HetJob allocation' srun --het-group=1 true
refused 'No command given' srun true :
