# -S and -E in their several forms. -T cuts times to the window.
submit job -J windowed --wrap true
await_sacct "$job"
for window in '-S now-1hour' '-S 2020-01-01 -E now+1day' '-S 01/02/20 -E tomorrow' \
    '-S now-2days -E now-1day' '-S 2020-01-01T10:00 -E 2020-01-02' '-S now-1hour -E now+1hour -T' \
    '-S now-1hour -E now+1hour -s CD' '-S now-1hour -E now+1hour -s F,TO'; do
    echo "$window: $(sacct -n -P -X $window -o JobID | grep -c "$job")"
done
show quiet sacct -S whenever
