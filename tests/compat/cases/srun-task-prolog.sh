# A task prolog can set, remove and print. A task epilog runs afterwards.
printf '%s\n' '#!/bin/sh' 'echo export ADDED=rank$SLURM_PROCID' 'echo unset DROPPED' 'echo print hello' >before
printf '%s\n' '#!/bin/sh' "touch $PWD/after-\$SLURM_PROCID" >after
chmod +x before after
DROPPED=here show sorted srun -Q -l -n 2 --task-prolog="$PWD/before" --task-epilog="$PWD/after" \
    sh -c 'echo "$ADDED ${DROPPED-unset}"'
await test -e after-0 -a -e after-1
