# The heading of each letter.
for letter in a A B c C d D e E f F g G h H i I j J k K l L m M n N o O p P q Q r R S t T u U v V w W x X y Y z Z; do
    echo "$letter $(squeue -o "%$letter")"
done
