# A partition's weights turn CPUs and memory into billing.
submit job -c 3 --mem=2G --wrap true
await_sacct "$job"
show sacct -n -P -X -j "$job" -o AllocTRES
show fields partition main TRESBillingWeights PriorityTier PriorityJobFactor PreemptMode
