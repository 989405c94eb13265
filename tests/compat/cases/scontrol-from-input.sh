# With no command, scontrol reads commands from its input.
submit job -H -J before --wrap true
printf '%s\n' "update JobId=$job JobName=after" quit | scontrol >/dev/null
show squeue -h -o %j
refused 'invalid keyword' scontrol frobnicate
show quiet scontrol show node n9
show quiet scontrol show partition nowhere
