# Dates and times that --begin takes.
for when in 2037-03-04 2037-03-04T05:06 2037-03-04T05:06:07 03/04/37 030437 03/04/37-05:06; do
    submit job --begin="$when" --wrap true
    await_reason "$job" BeginTime
    echo "$when: $(fields job "$job" EligibleTime)"
done
for when in now+1hour now+90minutes now+2days now+1week now+3600; do
    submit job -b "$when" --wrap true
    eval "$(SLURM_TIME_FORMAT=%s fields job "$job" SubmitTime EligibleTime)"
    # shellcheck disable=SC2017 # it rounds to five minutes
    echo "$when: $(((EligibleTime - SubmitTime + 150) / 300 * 5)) minutes"
done
refused 'Invalid --begin specification' sbatch --begin=whenever --wrap true
