# --export=NONE gives the environment of a login, not the caller's.
MINE='set' submit job -o out --export=NONE --wrap \
    'echo "${MINE-unset} ${HOME:+home} ${PATH:+path} ${SLURM_JOB_ID:+id}"; echo "user=$USER"'
await_end "$job"
show cat out
