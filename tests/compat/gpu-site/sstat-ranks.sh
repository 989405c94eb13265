# sstat and sacct name the rank with the most memory, which a child of it holds.
cat >rank <<'RANK'
#!/bin/bash
if ((SLURM_PROCID == 2)); then
    python3 -ISc 'held = b"a" * (40 << 20); open("ready", "w"); open("pipe2").read()'
else
    read -r _ <"pipe$SLURM_PROCID"
fi
exit 0
RANK
chmod +x rank
mkfifo pipe{0..3}
submit job -N2 -n4 --ntasks-per-node=2 --mem=200 --wrap 'srun ./rank'
await test -e ready
where() { "$1" -n -P -j "$job.0" -o MaxRSSNode,MaxRSSTask; }
await prints 'n2|2' where sstat
sstat -n -P -j "$job.0" -o TRESUsageInMaxNode,TRESUsageInMaxTask | grep -ow 'mem=[^,|]*'
sstat -P -j "$job.0" | head -1 | cut -d'|' -f1-4
sstat -e | wc -w
sstat -i -n -P -j "$job.0" | awk -F'|' '{ print $2, (split($3, pids, ",") >= 2 ? "has processes" : $3) }'
for rank in {0..3}; do echo >"pipe$rank"; done
await_sacct "$job"
where sacct
sacct -n -P -j "$job.0" --noconvert -o MaxRSS,AveRSS |
    awk -F'|' '{ print ($1 > 40 * 2^20 && $1 < 70 * 2^20), ($2 < $1 / 2) }'
