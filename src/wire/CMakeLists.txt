bulkhead_part(wire USES base model)
