# --full signals the script and its steps. Signals go by name or number.
cat >job.sh <<'END'
#!/bin/bash
trap 'touch script-told' USR2
srun bash -c 'trap "touch step-told" USR2; touch ready; while :; do sleep 0.1; done' &
while :; do sleep 0.1; done
END
submit job job.sh
await test -e ready
for signal in USR2 SIGUSR2 usr2 12; do
    rm -f step-told
    show scancel -s "$signal" "$job.0"
    await test -e step-told
done
show scancel --full --signal=USR2 "$job"
await test -e script-told
refused 'Unknown job signal' scancel -s LOUD "$job"
