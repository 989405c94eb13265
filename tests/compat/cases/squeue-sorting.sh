# Several keys, and descending order.
submit a -H -J beta -t 5 -c 2 --wrap true
submit b -H -J alpha -t 9 -c 1 -p short --wrap true
submit c -H -J beta -t 7 -c 3 --wrap true
for keys in i -i j,-i -l P,-C -j,+l; do echo "$keys: $(squeue -h -S "$keys" -o %i | xargs)"; done
SQUEUE_SORT=-i show squeue -h -o %i
