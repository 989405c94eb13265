# sbcast copies a file to the job's nodes, and overwrites only when forced.
echo first >source
chmod 640 source
touch -d 2020-01-02 source
submit job --wrap "$BLOCK"
await_state "$job" RUNNING
show sbcast -j "$job" --preserve source "$PWD/copy"
show stat -c '%a %s' copy
show date -r copy +%F
echo second >source
quiet sbcast -j "$job" source "$PWD/copy" || echo refused
show cat copy
SLURM_JOB_ID=$job show sbcast -f source "$PWD/copy"
show cat copy
quiet sbcast -j "$job" missing "$PWD/other" || echo refused
quiet sbcast source "$PWD/other" || echo refused
