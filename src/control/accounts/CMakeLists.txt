bulkhead_part(accounts USES base model)
