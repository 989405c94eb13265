# Folded index lists in squeue and scontrol.
for list in 0-20:5 0-25:5 0-10:2 0-12:2 1,3,5,6,7,20 1-9%3 4; do
    submit array -H -a "$list" --wrap true
    squeue -h -j "$array" -o '%i %F %K'
    fields job "$array" ArrayTaskId ArrayTaskThrottle
done
