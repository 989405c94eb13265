# --prolog and --epilog run beside srun, around the step.
printf '%s\n' '#!/bin/sh' 'echo before >>log' >before
printf '%s\n' '#!/bin/sh' 'echo after >>log' >after
chmod +x before after
show srun -Q --prolog=./before --epilog=./after sh -c 'echo task >>log'
show cat log
