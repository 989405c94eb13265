# The accounts hold other clusters' associations, each cluster with its own tree and defaults.
undo sacctmgr -Qi delete cluster far
undo sacctmgr -Qi delete account near,both
undo sacctmgr -Qi delete user roamer
show sacctmgr -i add cluster test
sacctmgr -i add cluster far MaxJobs=4 >/dev/null
show sacctmgr -i add account both
sacctmgr -i add account near cluster=test >/dev/null
sacctmgr -i add user roamer account=near,both >/dev/null
sacctmgr -i modify account both cluster=far set GrpJobs=2 >/dev/null
show sacctmgr -nP show assoc account=both,near format=Cluster,Account,User,GrpJobs,MaxJobs
show sacctmgr -nP show user roamer withassoc format=Cluster,Account,DefaultAccount
refused 'can not remove the default account' sacctmgr -i delete account near
quiet sacctmgr dump far file=far.cfg
grep -v '^#\|^$\|^QOS\|^User - .root' far.cfg
show sacctmgr -i delete account both cluster=far
show sacctmgr -nP show assoc account=both format=Cluster,User
