bulkhead_part(changes USES base model views)
