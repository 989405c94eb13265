# load adds what a file describes, and dump writes it out again.
undo sacctmgr -i delete account loaded,below
undo sacctmgr -i delete user daemon
sacctmgr dump test file=site.cfg >/dev/null 2>&1
cat >>site.cfg <<'END'
Parent - 'root'
Account - 'loaded':Description='from a file':Organization='org':Fairshare=20:MaxJobs=4
Parent - 'loaded'
Account - 'below':Description='below':Organization='org':Fairshare=5
User - 'daemon':DefaultAccount='loaded':Fairshare=3:MaxWallDurationPerJob=90
END
sacctmgr -i load site.cfg >/dev/null 2>&1
show sorted sacctmgr -n -P show assoc account=loaded,below format=Account,User,Share,MaxJobs,MaxWall
sacctmgr dump test file=again.cfg >/dev/null 2>&1
grep -E 'loaded|below' again.cfg | sort
