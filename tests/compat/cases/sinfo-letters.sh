# The heading and value of each letter.
for letter in a A b B c C d D E f F g G h I l L m M n N p P r R s S t T w X Y z Z; do
    echo "$letter $(sinfo -p short -o "%$letter" | paste -sd ' ')"
done
