# The letters of output patterns, with and without an array.
mkdir logs
submit a -J name -o 'logs/a-%x-%N-%n-%t-%s-%8j' --wrap true
submit b -a 7 -o 'logs/b-%A-%a-%3a' --wrap true
submit c -o 'logs/c-%A-%a' --wrap true
submit d -o 'logs/d-\%j' --wrap true
submit e -o 'logs/e-%u' --wrap true
await_end "$a" "$b" "$c" "$d" "$e"
# shellcheck disable=SC2012 # the names are plain
ls logs | sed "s/00$a/00<id>/; s/^e-$USER\$/e-<user>/"
