# --export-file gives the job its variables, separated by NUL.
printf 'ONE=first\0TWO=with, comma\nand line\0' >variables
OUTER='set' submit job -o out --export-file=variables --wrap 'echo "$ONE|$TWO|${OUTER-unset}"'
await_end "$job"
show cat out
