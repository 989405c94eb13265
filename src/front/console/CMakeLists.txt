bulkhead_part(console USES base model)
