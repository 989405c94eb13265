# Cancelling an allocation signals its command, if --kill-command asks for that.
salloc -J target --kill-command=USR1 sh -c \
    'trap "echo told; exit" USR1; touch ready; while :; do sleep 0.1; done 2>/dev/null' 2>messages &
await test -e ready
scancel -n target
wait
show grep revoked messages
