# Open OnDemand asks squeue for these fields, between ASCII's record and unit separators.
letters='A B c C d D e E f F h H i I j J k K l m n N o O q P r S t T u v V w W x X y Y z Z'
format=$'\x1e'$(printf '%%%s\x1f' $letters)%b
list() { squeue --all --states=all --noconvert -o "$format" "$@" -M test | tr '\036\037' '>|'; }
printf '%s\n' '#!/bin/sh' "$BLOCK" >job.sh
submit running -J app -c 2 --mem=2G -t 30 "$PWD/job.sh"
submit held -H -a 1-3 -t 30 --mem=1G "$PWD/job.sh"
await_state "$running" RUNNING
list -j "$running"
list -u "$USER" -j "$held"
refused 'Invalid job id specified' squeue --all --states=all --noconvert -o %A -j 799999 -M test
