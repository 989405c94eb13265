# SLURM_TIME_FORMAT changes how every command prints times.
submit job --begin=2037-03-04T05:06:07 --wrap true
await_reason "$job" BeginTime
for format in standard relative '%d.%m.%Y %H:%M'; do
    echo "$format: $(SLURM_TIME_FORMAT=$format squeue -h -O EligibleTime:)"
done
SLURM_TIME_FORMAT=%Y show fields job "$job" EligibleTime
