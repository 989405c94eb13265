# -M may name this cluster, and then the replies name it too.
show sbatch -M test -H --wrap true
show sbatch --clusters=test --parsable -H --wrap true
show squeue -M test -S i -o '%i %T'
show squeue -M test -h -S i -o '%i %T'
show sinfo -M test -o '%P %D'
show scancel -M test --me
show quiet sbatch -M elsewhere --wrap true
