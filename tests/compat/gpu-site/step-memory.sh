# A step inherits its job's request for memory, and holds that much against the other steps.
cat >script <<'END'
#!/bin/bash
rm -f held go
srun -n1 --exact $1 sh -c "echo \$SLURM_STEP_ID >id; mv id held; $BLOCK" &
until [ -e held ]; do sleep 0.1; done
scontrol show step "$SLURM_JOB_ID.$(cat held)" | grep -o 'mem=[0-9]*[MG]'
srun -n1 --exact --immediate $1 echo beside it 2>&1 | sed 's/.*: //'
touch go
wait
END
for pair in --mem=1000/ --mem=1000/--mem=400 --mem=1000/--mem=0 --mem-per-cpu=150/ '--mem-per-gpu=300 --gpus=2/--gpus=1'; do
    read -ra words <<<"${pair%/*}"
    submit job -N1 -n4 "${words[@]}" -o log script "${pair#*/}"
    await_end "$job"
    echo "$pair: $(paste -sd ' ' log)"
done
