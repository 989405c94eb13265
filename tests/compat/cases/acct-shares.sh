# sshare lists the tree with its shares.
undo sacctmgr -i delete account upper,left,right
sacctmgr -i add account upper >/dev/null
sacctmgr -i add account left parent=upper fairshare=30 >/dev/null
sacctmgr -i add account right parent=upper fairshare=10 >/dev/null
sacctmgr -i add user "$USER" account=left fairshare=2 >/dev/null
await sbatch --test-only -A left --wrap true
sshare | head -n 2
sshare -l -P | head -n 1
show sshare -P -A left,right -o Account,User,RawShares,RawUsage
show sshare -n -P -U -A left -o Account,User,RawShares
