# How many licenses are in use.
submit job -L lic:1 --wrap "$BLOCK"
await_state "$job" RUNNING
show fields lic lic LicenseName Total Used Free Remote
scontrol -o show licenses | wc -l
