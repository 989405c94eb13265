# Options that tune hardware are shown with the job, and passed on to its programs.
submit job -o out --network=sharp --cpu-freq=low-high:ondemand --gpu-freq=high --switches=2@3 \
    --profile=energy,task --acctg-freq=task=5 --extra=text \
    --wrap 'env | grep -E "^SLURM_(NETWORK|PROFILE|GPU_FREQ|CPU_FREQ|ACCTG)" | sort'
await_end "$job"
grep '^SLURM' out
fields job "$job" Network Extra Switches CPU_min_freq CPU_max_freq Governor TresFreq
squeue -h -t all -j "$job" -O network:8,profile:14,reqswitch:4,wait4switch:4
