# sprio shows each waiting job's priority, and the factors that make it up.
submit full -n 8 --wrap "$BLOCK"
await_state "$full" RUNNING
submit a -n 4 --wrap true
submit b -n 2 -p again -t 5 --wrap true
submit c -n 4 --nice=100 --wrap true
await eval '(($(sprio -h | wc -l) == 3))'
show sprio -w
show sprio -S i
show sprio -S -y -o '%i %r %Y %P %N %T'
show sprio -h -j "$b" -o '%i %p %t'
show sprio -h -p again -o %i
show sprio -l -j "$b"
sprio -u "$(id -un)" | head -1
show sprio -v -h -j "$b" -o %i
show squeue -h -t PD -S i -o '%i %Q'
