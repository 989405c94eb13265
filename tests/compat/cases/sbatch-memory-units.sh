# Every way to write an amount of memory.
for size in 1000 1000M 1000MB 2g 2gb 2048K 1500K 1048576k; do
    submit job -H --mem="$size" --wrap true
    echo "$size: $(squeue -h -j "$job" --noconvert -o %m) $(squeue -h -j "$job" -o %m)"
done
submit job -H --mem-per-cpu=2G --wrap true
show fields job "$job" MinMemoryCPU
refused 'Invalid --mem specification' sbatch --mem=1.5G --wrap true
refused 'mutually exclusive' sbatch --mem=1G --mem-per-cpu=1G --wrap true
