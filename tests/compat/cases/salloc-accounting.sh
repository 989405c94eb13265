# An allocation has no batch step. Its steps carry their names and results.
salloc -Q -n 2 -J outer sh -c 'echo $SLURM_JOB_ID >id; srun -J first true; srun -n 1 -J second false; exit 3' 2>/dev/null
await_sacct "$(<id)"
show sacct -n -P -j "$(<id)" -o JobID,JobName,NTasks,State,ExitCode
show sacct -n -P -X -j "$(<id)" -o DerivedExitCode
