bulkhead_part(config USES base model)
