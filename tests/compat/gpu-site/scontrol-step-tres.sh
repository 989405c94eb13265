# A step's record repeats what it asked for.
cat >asked <<'END'
#!/bin/bash
[[ ${SLURM_PROCID-0} == 0 ]] || exit 0
scontrol show step "$SLURM_JOB_ID.${SLURM_STEP_ID-batch}" | grep -oE '\b(\w+PerTres|Tres\w+)=\S*' | xargs
END
chmod +x asked
for options in -n1 '-n2 -c2' --gres=scratch:1G,gpu:a100:2 '--gpus=a100:2 --cpus-per-gpu=2' \
    '--gpus=2 -n2 --mem-per-gpu=10 --gpu-bind=closest' '--gpus-per-task=1 -n2' \
    '--gpus-per-socket=1 --sockets-per-node=1'; do
    # shellcheck disable=SC2086
    echo "$options: $(srun $options ./asked)"
done

cat >job.sh <<'END'
#!/bin/bash
echo "batch: $(./asked)"
for options in '' '-n1 --gres=gpu:1' '-n1 --gpus=1' '-n1 --gres=none' '-n2 --gpus-per-task=1' \
    '-n1 --gpus=2 --cpus-per-gpu=2'; do
    echo "step $options: $(srun $options ./asked)"
done
END
submit job -N1 -n4 --gres=gpu:4 -o out job.sh
await_end "$job"
cat out
