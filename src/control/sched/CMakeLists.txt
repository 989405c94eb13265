bulkhead_part(sched USES base model accounts absl::btree absl::inlined_vector)
