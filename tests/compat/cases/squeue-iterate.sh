# -i repeats the listing.
submit job -H -J again --wrap true
stdbuf -oL squeue -h -i 1 -o %j >seen &
await eval '(($(grep -c again seen) >= 2))'
kill $!
head -n 3 seen
