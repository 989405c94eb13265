bulkhead_part(forwarding USES base model wire io)
