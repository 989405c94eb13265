#!/bin/bash
# fault_job.sh NAME SECONDS STATUS: a job that testifies, in the file "seen", to what it was given.
# Each of its CPUs is a lock on one of its node's four slots, which ends with its last process.
say() { echo "$1 $name $SLURM_JOB_ID ${SLURM_RESTART_COUNT:-0} $SLURMD_NODENAME" >>seen; }
name=$1
say start
needed=$SLURM_CPUS_PER_TASK
exec 9>"slots/$SLURMD_NODENAME"
flock 9
for slot in 1 2 3 4; do
  ((needed > 0)) || break
  exec {held}>"slots/$SLURMD_NODENAME.$slot"
  if flock -n "$held"; then ((needed--)); else exec {held}>&-; fi
done
exec 9>&-
((needed == 0)) || say overbooked
sleep "$2"
say end
exit "$3"
