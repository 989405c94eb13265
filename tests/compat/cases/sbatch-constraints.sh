# Features set at run time, and expressions over them.
undo scontrol update NodeName=n1 AvailableFeatures= ActiveFeatures=
scontrol update NodeName=n1 AvailableFeatures=fast,big ActiveFeatures=fast,big
show sinfo -h -p main -o '%f|%b'
for wanted in fast 'fast&big' 'fast|big' '[fast|big]' '(fast|big)&big' 'fast*1'; do
    show srun -Q -C "$wanted" true
done
await prints '' squeue -h
submit job -H -C 'fast&big' --wrap true
show squeue -h -o %f
refused 'Invalid feature specification' sbatch -C 'fast&slow' --wrap true
