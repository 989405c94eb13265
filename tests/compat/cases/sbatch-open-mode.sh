# truncate and append, from the command line and from the environment.
for file in replaced added from-env; do echo old >"$file"; done
submit a -o replaced --open-mode=truncate --wrap 'echo new'
submit b -o added -e added --open-mode=append --wrap 'echo new; echo error >&2'
SBATCH_OUTPUT=from-env submit c --wrap 'echo new'
await_end "$a" "$b" "$c"
show grep '' replaced added from-env
refused 'Invalid --open-mode specification' sbatch --open-mode=sideways --wrap true
