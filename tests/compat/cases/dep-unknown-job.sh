# A job that is not known counts as over, but not as having ended well.
for kind in after afterany; do
    submit job -d "$kind:12345" --wrap true
    await_state "$job" COMPLETED
done
refused 'Job dependency problem' sbatch -d afterok:12345 --wrap true
refused 'Job dependency problem' sbatch -d afternotok:12345 --wrap true
# Only after: waits for the minutes behind a plus sign.
submit next -d "afterok:$job+5" --wrap true
await_state "$next" COMPLETED
echo ran
