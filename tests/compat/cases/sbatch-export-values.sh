# Named variables beat inherited ones. Shell functions and odd values arrive whole.
module() {
    local verb=$1
    echo "module $verb: ${*:2}"
}
export -f module
export KEPT=$'two\nlines, "quoted"' CHANGED=old EMPTY=
printf '%s\n' '#!/bin/bash' 'module load gcc' 'echo "$KEPT|$CHANGED|${EMPTY-unset}|$PAIR"' \
    'srun bash -c "module list all"' >job.sh
submit job -o out --export=ALL,CHANGED=new,PAIR=a=b job.sh
await_end "$job"
show cat out
