# --input sends standard input to all tasks, to one or to none, or reads files.
echo typed | show sorted srun -Q -l -n 2 -i all cat
echo typed | show srun -Q -l -n 2 -i none cat
echo typed | show srun -Q -l -n 2 -i 1 sh -c '[ $SLURM_PROCID = 0 ] || cat'
echo zero >in0
echo one >in1
show sorted srun -Q -l -n 2 -i 'in%t' cat
show sorted srun -Q -l -n 2 -i in0 cat
