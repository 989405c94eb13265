# -v names what is signalled, and -i has nothing to ask about a job that has ended.
submit job --wrap "touch up; $BLOCK"
await test -e up
show scancel -v -b -s CONT "$job"
show scancel -v -f -s CONT "$job"
touch go
await_end "$job"
show scancel -i "$job" </dev/null
show scancel -Q -i "$job" </dev/null
