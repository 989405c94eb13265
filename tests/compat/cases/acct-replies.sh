# What sacctmgr says when it changes something, or nothing.
undo sh -c 'sacctmgr -i delete account spoken || true'
sacctmgr -i add account spoken Description=words Organization=org | head -n 5
show sacctmgr -i modify account spoken set Description=other
show sacctmgr -i -Q modify account spoken set MaxJobs=3
show quiet sacctmgr -i add account orphan parent=nobody
show quiet sacctmgr -i add user daemon account=nothing
show quiet sacctmgr show account format=Colour
show sacctmgr -i delete account spoken
