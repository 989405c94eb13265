# A user's default account, administrator level and coordinatorship.
undo sacctmgr -i delete account first,second
undo sacctmgr -i delete user daemon
sacctmgr -i add account first,second >/dev/null
sacctmgr -i add user daemon account=first,second defaultaccount=second >/dev/null
show sacctmgr show user daemon
sacctmgr -i modify user daemon set DefaultAccount=first AdminLevel=Operator >/dev/null
show sacctmgr -n -P show user daemon format=User,DefaultAccount,AdminLevel
sacctmgr -i add coordinator account=second names=daemon >/dev/null
show sacctmgr -n -P show account second withcoord format=Account,Coordinators
sacctmgr -i delete user daemon account=second >/dev/null
show sacctmgr -n -P show user daemon withassoc format=User,Account
