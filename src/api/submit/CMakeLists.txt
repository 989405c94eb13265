bulkhead_part(submit USES base model wire)
