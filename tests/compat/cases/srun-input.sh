# --input sends standard input to all tasks, to one or to none, or reads a file.
for tasks in all none 1; do echo typed | show sorted srun -Q -l -n 2 -i "$tasks" cat; done
echo stored >in
show sorted srun -Q -l -n 2 -i in cat
