# Fair Tree gives an account its part of its siblings' shares.
undo sacctmgr -i delete account upper,left,right
sacctmgr -i add account upper >/dev/null
sacctmgr -i add account left parent=upper fairshare=40 >/dev/null
sacctmgr -i add account right parent=upper fairshare=10 >/dev/null
await prints 'left|0.800000' sshare -n -P -A left -o Account,NormShares
show sshare -P -A left,right -o Account,RawShares,NormShares,RawUsage,EffectvUsage
