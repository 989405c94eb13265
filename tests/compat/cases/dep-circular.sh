# A dependency can be replaced, but not made circular.
submit a -H --wrap true
submit b -d "afterany:$a" --wrap true
submit c -H --wrap true
refused 'Circular job dependency' scontrol update JobId="$a" Dependency="afterok:$b"
show scontrol update JobId="$b" Dependency="afterok:$c"
show squeue -h -j "$b" -o %E
