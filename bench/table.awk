# Turns "SYSTEM FIGURE VALUE UNIT" lines into a table. A ratio above 1 is in Bulkhead's favour.
!($2 in unit) { order[++count] = $2; unit[$2] = $4 }
{ value[$1, $2] = $3 }

END {
    row = "%-24s %-8s %9s %9s %9s %12s\n"
    printf row, "figure", "unit", "floor", "Slurm", "Bulkhead", "times better"
    for (i = 1; i <= count; i++) {
        name = order[i]
        theirs = value["slurm", name]
        ours = value["bulkhead", name]
        ratio = ""
        if (theirs + 0 > 0 && ours + 0 > 0)
            ratio = sprintf("%.1f", unit[name] ~ /\/s$/ ? ours / theirs : theirs / ours)
        printf row, name, unit[name], value["bare", name], theirs, ours, ratio
    }
}
