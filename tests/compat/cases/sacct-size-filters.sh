# Filters by size, time limit, node, QOS, group and cluster.
submit small -J small -t 5 --wrap true
submit large -J large -t 50 -n 4 --wrap true
await_sacct "$small" "$large"
for filter in '--ncpus=4' '-I 1-2' '-i 1' '-i 2-4' '-k 10 -K 60' '-N n1' '-q normal' "-g $(id -g)" '-M test' '-a' '-L'; do
    echo "${filter/-g */-g}: $(sacct -n -P -X -j "$small,$large" $filter -o JobName | xargs)"
done
