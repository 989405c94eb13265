bulkhead_part(session USES base model wire)
