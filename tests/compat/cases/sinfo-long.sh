# -l, and -N with -l, after a line with the date.
sinfo -l | sed '1s/^... ... .. ..:..:.. ....$/DATE/'
sinfo -N -l | sed '1s/^... ... .. ..:..:.. ....$/DATE/'
