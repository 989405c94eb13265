# shellcheck shell=bash
# Prints the cluster's names of a kind, such as @jobs. It asks the programs beside the one that is
# being completed, because those in PATH may be Slurm's.
_bulkhead_names() (
    programs=$(readlink -f "$(command -v "$1")") || exit
    programs=${programs%/*}
    export BULKHEAD_RETRY_SECONDS=0
    ask() { timeout "${BULKHEAD_COMPLETION_SECONDS:-2}" "$programs/$1" "${@:2}" </dev/null | sort -u; }
    case $2 in
    @partitions) ask sinfo --noheader --format=%R ;;
    @nodes) ask sinfo --noheader --Node --format=%N ;;
    @jobs) ask squeue --noheader --me --format=%A ;;
    @accounts) ask sacctmgr --noheader --parsable2 show account format=Account ;;
    @qos) ask sacctmgr --noheader --parsable2 show qos format=Name ;;
    esac
) 2>/dev/null
