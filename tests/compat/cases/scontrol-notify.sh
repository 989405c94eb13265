# A message reaches a script's error output, an srun and an salloc.
submit job -o out -e err --wrap "touch started; $BLOCK"
await test -e started
show scontrol notify "$job" save your work
await grep -q 'error: save your work$' err
submit held --hold --wrap true
show scontrol notify "$held" hello
show scontrol notify 9999999 hello
show scontrol notify "$job"
scancel "$held"

for command in srun salloc; do
    $command bash -c "echo \$SLURM_JOB_ID >id.new; mv id.new $command.id; $BLOCK" 2>"$command.err" &
    await test -e "$command.id"
    scontrol notify "$(<"$command.id")" "to $command"
    await grep -q "to $command" "$command.err"
    grep "to $command" "$command.err"
done
touch go
wait
