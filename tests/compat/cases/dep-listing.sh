# How dependencies show, and how they shrink as they are met.
submit a -H --wrap true
submit b -H --wrap true
submit all -d "afterok:$a:$b" --wrap true
submit any -d "afterok:$a?afternotok:$b" -H --wrap true
submit bare -d "$b" --wrap true
submit later -d "after:$b+10,singleton" -J later --wrap true
show squeue -h -S i -j "$all,$any,$bare,$later" -o '%i %E'
scontrol release "$a"
await prints "afterok:$b(unfulfilled)" squeue -h -j "$all" -o %E
show fields job "$all" Reason Dependency
