# Options after the script are the script's. Its name is the job's.
mkdir bin
printf '%s\n' '#!/bin/sh' 'printf "[%s]" "$@"; echo' >bin/args.sh
submit job -H -o out bin/args.sh -J other --mem=1T '' 'two words'
show squeue -h -o %j
scontrol release "$job"
await_end "$job"
show cat out
submit job -H <bin/args.sh
show squeue -h -o '%j %o'
refused 'Script arguments not permitted with --wrap option' sbatch --wrap true bin/args.sh
