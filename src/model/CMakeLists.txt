bulkhead_part(model)
