bulkhead_part(controller USES base model accounts sched)
