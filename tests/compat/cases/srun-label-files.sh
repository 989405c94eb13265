# --label also holds in the files of single tasks and nodes.
srun -l -n 2 -o node%n -e task%t sh -c 'printf out; echo error >&2'
sort node0
cat task0 task1
