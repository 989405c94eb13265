# -b, a delimiter, SACCT_FORMAT, widths and alignment.
submit job -J a-rather-long-name --wrap 'exit 2'
await_sacct "$job"
show sacct -b -j "$job"
show sacct -X -p --delimiter=', ' -j "$job" -o jobid,exitcode
SACCT_FORMAT=JobID,JobName%-20,State%4 show sacct -X -j "$job"
show sacct -X -j "$job" -o JobID -o State
show sacct -P -X -j "$job" -o jobid,jobn,part,exit
refused 'Invalid field requested' sacct -o Colour
