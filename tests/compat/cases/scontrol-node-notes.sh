# A node's weight and comment can be changed.
undo scontrol update NodeName=n1 Weight=1 Comment=
show scontrol update NodeName=n1 Weight=7 Comment=borrowed
show fields node n1 Weight Comment
show sinfo -h -p main -o %w
refused 'Invalid node name specified' scontrol update NodeName=n9 State=RESUME
refused 'Invalid node state specified' scontrol update NodeName=n1 State=RESUME
