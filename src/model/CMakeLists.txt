bulkhead_part(model USES base)
