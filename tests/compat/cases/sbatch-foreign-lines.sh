# #PBS and #BSUB lines set options too, and win over #SBATCH lines.
held() {
    printf '%s\n' '#!/bin/sh' "${@:2}" true >script
    submit job -H "$1" script
    squeue -h -j "$job" -o '%j %P %l %C %m'
}
held --requeue '#PBS -N pbs -q short' '#PBS -l nodes=1:ppn=4,walltime=5:00,mem=1gb' '#SBATCH -J own'
held --requeue '#PBS -l select=1:ncpus=4:mpiprocs=2:mem=200mb'
held --requeue '#BSUB -J lsf' '#BSUB -n 2,3' '#BSUB -W 7'
held --ignore-pbs '#PBS -N pbs' '#SBATCH -J own'
