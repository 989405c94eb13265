# A command that is missing, or cannot be run.
printf '%s\n' '#!/bin/sh' 'echo found' >tool
show quiet srun -Q no-such-command
show quiet srun -Q ./tool
chmod +x tool
show srun -Q ./tool
show srun -Q tool
refused 'No such file or directory' srun -Q no-such-command
refused 'No command given to execute' srun -n 1
