# A long option may be cut short while it stays unambiguous. Short options join up.
submit job --hol --job=cut --part short --cpus-per-t=2 --out=log --depend=singleton --wrap true
show squeue -h -j "$job" -o '%j %P %C'
submit job -HJjoined -n3 -t5 -pshort --wrap true
show squeue -h -j "$job" -o '%j %P %C %l'
refused 'is ambiguous' sbatch --cpus=2 --wrap true
refused 'requires an argument' sbatch --wrap true --time
refused "doesn't allow an argument" sbatch --hold=yes --wrap true
