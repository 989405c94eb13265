# A task whose working directory is missing runs elsewhere, and says so.
srun -D /proc/nowhere echo ran 2>messages
echo "exit $?"
grep -m 1 -o "couldn't chdir.*directory: going to" messages
submit job -D "$PWD/made" --wrap pwd
await_end "$job"
cat "made/slurm-$job.out"
