bulkhead_part(client USES base model wire)
