# Some mistakes end a listing, and others are only reported.
submit job --hold -J plain --wrap true
show squeue -w nosuchnode
show squeue -h -j "$job" -O JobID:8,Nothing,Name:8
show squeue -h -j "$job" -o '%j %s %T'
refused 'Invalid user: nobody-at-all' squeue -h -u nobody-at-all
show sinfo -a -p main
show env SINFO_ALL=1 SINFO_PARTITION=main sinfo
show env SINFO_PARTITION=nosuch sinfo -a -h -o %R
submit first --hold -a 1-2 --wrap true
submit second -a 1-2 -d "aftercorr:$first" --wrap true
squeue -h -r -j "$second" -o %E
scancel "$job" "$second" "$first"
