# Open OnDemand pipes in a script with options like these, then holds, releases and deletes by id.
mkdir session
echo typed >session/in
reply=$(printf '%s\n' '#!/bin/bash' 'echo "$PORT ${OTHER-unset} $(cat)"' |
    PORT=8080 OTHER=set sbatch -H --no-requeue -D "$PWD/session" --mail-user someone@localhost \
        --mail-type END -J sys/dashboard/sys/jupyter -i "$PWD/session/in" -o "$PWD/session/output.log" \
        -p short --begin 2020-01-02T03:04:05 --mem 512000K -t 00:05:00 --qos normal \
        --export PORT --parsable -M test)
echo "$reply"
job=${reply%;*}
show squeue -h -j "$job" -o '%j %m %l %Z'
show scontrol hold "$job" -M test
show scontrol release "$job" -M test
await_end "$job"
show cat session/output.log
submit other -H --export NONE --wrap true
show scancel "$other" -M test
await_state "$other" CANCELLED
