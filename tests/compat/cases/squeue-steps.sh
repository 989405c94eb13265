# -s lists steps.
submit job -n 2 -J outer --wrap "srun -J inner sh -c 'touch ready; $BLOCK'"
await test -e ready
show sorted squeue -h -s -o '%i|%j|%P|%N|%u|%l'
show squeue -h --steps="$job.0" -o '%i %A'
squeue -s | head -n 1
show sorted squeue -h -s -j "$job" -O StepID:14,StepName:8,NumTasks:3
