# hold and uhold, by id, list and name.
submit a -J twin -b 2037-01-01 --wrap true
submit b -J twin -b 2037-01-01 --wrap true
show scontrol hold "$a"
show scontrol uhold "$b"
show squeue -h -S i -o '%r %Q'
show scontrol release "$a,$b"
await_reason "$a" BeginTime
await_reason "$b" BeginTime
show scontrol uhold name=twin
show squeue -h -S i -o %r
