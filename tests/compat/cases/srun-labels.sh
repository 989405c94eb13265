# Labels are as wide as the highest rank, and mark both streams.
show sorted srun -Q -l -n 11 -O echo text
show srun -Q --label sh -c 'printf "one\n\ntwo\n"; echo three >&2'
SLURM_LABELIO=1 show srun -Q echo from the environment
show srun -Q -u printf 'no newline'
