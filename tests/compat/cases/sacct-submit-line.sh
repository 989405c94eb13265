# The command that submitted a job is kept.
submit job -J lined -t 5 --wrap true
await_sacct "$job"
show sacct -n -P -X -j "$job" -o SubmitLine
show sacct -P -X -j "$job" -o JobIDRaw,User,Suspended,Reservation,Constraints,AllocNodes,ReqNodes
