bulkhead_part(controller USES base model sched)
