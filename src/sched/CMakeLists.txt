bulkhead_part(sched USES model absl::btree)
