# -l adds the time limit, after a line with the date.
submit job -H -J waiting -t 1-2:03 --wrap true
squeue -l | sed "1s/^... ... .. ..:..:.. ....\$/DATE/; s/$(printf %8.8s "$USER")/    USER/"
squeue --start | head -n 1
show squeue -h --start -o "%i %S %Y"
show squeue --me -h -o %i
