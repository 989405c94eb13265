# Index lists that cannot be read, or are past MaxArraySize.
for list in 5-1 a-b 1-5:0 1-99999999 -3; do
    refused 'Invalid job array specification' sbatch --array="$list" --wrap true
done
show squeue -h
