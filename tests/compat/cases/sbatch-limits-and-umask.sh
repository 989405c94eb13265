# A job inherits the caller's umask and soft limits, unless --propagate leaves them out.
umask 027
ulimit -S -n 321
ulimit -S -s 4321
printf '%s\n' '#!/bin/bash' 'umask' '[[ $(ulimit -S -n) == 321 ]] && echo files' \
    '[[ $(ulimit -S -s) == 4321 ]] && echo stack' 'true' >job.sh
submit a -o all job.sh
submit b -o some --propagate=STACK job.sh
await_end "$a" "$b"
show grep '' all some
show stat -c %a all
