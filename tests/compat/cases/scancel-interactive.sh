# -i asks about each job.
submit job -H -J asked --wrap true
echo n | show scancel -i "$job"
show squeue -h -o %j
echo y | show scancel --interactive "$job"
show squeue -h -o %j
