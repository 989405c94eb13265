# Options that are seldom needed, and where they show.
submit job -H --contiguous --mincpus=2 --nice=50 --comment='two words' --ntasks-per-core=1 --wrap true
show fields job "$job" Contiguous MinCPUsNode Nice
show squeue -h -o '%O|%c|%y|%k'
submit job -H -L lic:2 --threads-per-core=1 --wrap true
show squeue -h -j "$job" -o '%W|%J'
show quiet sbatch --tmp=900T --wrap true
show sbatch -Q -H --wrap true
show sbatch -H --no-kill --hint=nomultithread -m block:block --oversubscribe --wrap true
