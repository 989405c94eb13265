# The size, order and files of a waiting job can be changed.
submit job -H -t 10 --wrap true
show scontrol update JobId="$job" NumTasks=3 NumCPUs=3 MinMemoryNode=700 Nice=20
show fields job "$job" NumTasks MinMemoryNode Nice
show scontrol update JobId="$job" TimeLimit+=5
show scontrol update JobId="$job" TimeMin=2 ReqNodeList=n1 Licenses=lic:2 StdOut="$PWD/moved"
show fields job "$job" TimeLimit TimeMin ReqNodeList Licenses StdOut
show scontrol update JobId="$job" StartTime=2037-01-01 MailType=END MailUser=someone@localhost
show fields job "$job" MailType MailUser
refused 'Invalid partition name specified' scontrol update JobId="$job" Partition=nowhere
show quiet scontrol update JobId="$job" Colour=red
