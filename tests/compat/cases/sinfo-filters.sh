# Filters by state and response, sorting, and the SINFO_* variables.
show sinfo -h -t idle -o '%P %D'
show sinfo -h -t alloc,mix -o '%P %D %N'
show sinfo -h -r -e -a -o '%P %D'
show sinfo -h -d -N
show sinfo -h -S -P -o %P
show sinfo -h -p nowhere
SINFO_FORMAT='%R %l' SINFO_PARTITION=short show sinfo -h
