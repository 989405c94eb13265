bulkhead_part(tunnel USES base model wire session)
