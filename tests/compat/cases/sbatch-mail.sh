# Mail options are kept with the job.
for type in END,FAIL begin TIME_LIMIT_80,ARRAY_TASKS All; do
    submit job -H --mail-type="$type" --mail-user=someone@localhost --wrap true
    echo "$type: $(fields job "$job" MailUser MailType)"
done
submit job -H --mail-type=NONE --wrap true
show fields job "$job" MailType
refused 'Invalid --mail-type specification' sbatch --mail-type=SOMETIMES --wrap true
