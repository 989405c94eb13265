# -o and -e: one file for all tasks, one each, or none.
show srun -Q -n 2 -o both -e errors sh -c 'echo out; echo err >&2'
show grep '' both errors
show srun -Q -l -n 2 -o joined sh -c 'echo out'
show sort joined
show srun -Q -o both --open-mode=append echo more
show cat both
show srun -Q -o none echo hidden
show srun -Q -n 2 -J named -o '%x-%J-%2t-%N' true
show ls named-*
