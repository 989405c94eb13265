# A job that has not been eligible is listed only by its id, and is not pending.
name=unready$$
submit held -J "$name" --hold --wrap true
submit later -J "$name" --begin=now+1hour --wrap true
submit dependent -J "$name" -d "afterok:$held" --wrap true
ids() { sacct -n -P -X -o JobID "$@" | paste -sd ' '; }
await prints "$held $later $dependent" ids -j "$held,$later,$dependent"
echo "held, later and dependent: $held $later $dependent"
echo "by name: $(ids --name "$name")"
echo "until tomorrow: $(ids --name "$name" -E now+1day)"
echo "pending: $(ids -j "$held,$later,$dependent" -s PD)"
scancel "$held" "$later" "$dependent"
