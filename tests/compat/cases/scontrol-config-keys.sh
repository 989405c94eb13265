# Tools probe these keys, and find a file by SLURM_CONF.
scontrol show config >shown
for key in AccountingStorageType ClusterName DisableRootJobs HASH_VAL InactiveLimit JobCompType \
    JobContainerType KillWait LaunchParameters MaxArraySize MaxBatchRequeue OverTimeLimit \
    SlurmctldDebug SlurmdTimeout SlurmdUser SlurmUser SuspendTime TmpFS TopologyPlugin WaitTime; do
    grep "^$key " shown
done
for key in BOOT_TIME JobAcctGatherType MaxTasksPerNode NEXT_JOB_ID ProctrackType SLURM_CONF \
    SlurmctldLogFile SlurmctldPort SlurmdSpoolDir StateSaveLocation TaskPlugin; do
    grep -q "^$key  *= ." shown || echo "lacks $key"
done
test -f "$(awk '$1 == "SLURM_CONF" { print $3 }' shown)" && echo 'the file is there'
tail -1 shown | cut -d' ' -f1,5
show scontrol setdebug loud
show scontrol show daemons
printf 'show hostnames a[1-2]\n!!\n' | scontrol
scontrol show hostnames 'a[1-2]b[3-4]c[5-6]d[7-8]' | paste -sd ' '
refused 'Invalid job id specified' scontrol show step 9999999.0
scontrol -v show partition | head -1 | cut -d= -f1
