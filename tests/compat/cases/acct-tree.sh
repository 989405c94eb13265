# Accounts nest, inherit limits, and can be moved.
undo sacctmgr -i delete account science,art,optics
sacctmgr -i add account science,art >/dev/null
sacctmgr -i modify account science set MaxWall=2:00:00 Fairshare=40 >/dev/null
sacctmgr -i add account optics parent=science fairshare=10 GrpTRES=cpu=4 >/dev/null
show sacctmgr -P show assoc account=optics format=Account,ParentName,Share,GrpTRES,MaxWall
sacctmgr -n -P show assoc tree format=Account | grep -E 'science|optics'
show sacctmgr show account optics
sacctmgr -i modify account optics set parent=art >/dev/null
show sacctmgr -n -P show assoc account=optics format=Account,ParentName,MaxWall
sacctmgr -i modify account optics set GrpTRES=cpu=-1 >/dev/null
show sacctmgr -n -P show assoc account=optics format=Account,GrpTRES
