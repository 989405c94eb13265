# --pty passes on the window size, typed input and the exit status.
script -qec "stty rows 31 cols 97; srun -Q --pty stty size" /dev/null | tr -d '\r\0'
script -qec "srun -Q --pty sh -c 'exit 7' 2>/dev/null" /dev/null >/dev/null
echo "status $?"
