#!/bin/bash
# A job that testifies, in the file "seen", to its start, its progress and its own end.
#
#   fault_job.sh ON_TERM BEATS STATUS [STEP]...
#
# It runs each STEP, which is FIRST_NODE:NODES:BEATS:STATUS, and goes on whatever becomes of it.
# Then it works for BEATS quarters of a second, and exits with STATUS; "last" is the last step's.
# BEATS may also name a file to wait for, and a STEP may be mere BEATS.
# At SIGTERM it dies, or exits with 0 if ON_TERM is "leave".
job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}
role=${FAULT_STEP:-script}
export BULKHEAD_RETRY_SECONDS=${FAULT_RETRY_SECONDS:-30}
say() { echo "$EPOCHREALTIME $job ${SLURM_RESTART_COUNT:-0} $role $SLURMD_NODENAME $$ $*" >>seen; }

# Nobody writes to the pipe "nap". Waiting for it costs no process, as sleep would.
work() {
    local beat=0
    while if [[ $1 == [0-9]* ]]; then ((beat++ < $1)); else [[ ! -e $1 ]]; fi; do
        read -r -t 0.25 <>nap
        say beat
    done
}

if [[ $1 == leave ]]; then trap 'say stopped; exit 0' TERM; fi
say start
number=0
for step in "${@:4}"; do
    if [[ $step != *:* ]]; then
        work "$step"
        continue
    fi
    IFS=: read -r first nodes beats status <<<"$step"
    say srun "step$number" "$nodes" "$status"
    FAULT_STEP=step$number srun -J "step$number" -r "$first" -N "$nodes" -n "$nodes" \
        ./fault_job.sh "$1" "$beats" "$status"
    last=$?
    say returned "step$((number++))" "$last"
done
work "$2"
status=${3/last/$last}
say end "$status"
exit "$status"
