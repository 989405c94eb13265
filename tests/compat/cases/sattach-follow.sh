# sattach shows what a step has written and what it writes later, with labels on request.
submit job -o out --wrap "srun -u sh -c 'echo early; $BLOCK; echo late'"
await grep -q early out
sattach -l "$job.0" >seen 2>/dev/null &
await grep -q early seen
touch go
wait $!
echo "status $?"
tr -d '\r' <seen
