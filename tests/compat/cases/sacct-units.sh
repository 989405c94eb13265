# --units and --noconvert.
submit job --mem=1536M --wrap true
await_sacct "$job"
for option in '' --noconvert --units=K --units=M --units=G --units=T; do
    echo "$option: $(sacct -n -P -X -j "$job" $option -o ReqMem,ReqTRES | sed 's/billing=[0-9]*,//')"
done
