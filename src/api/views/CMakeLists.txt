bulkhead_part(views USES base model session tunnel)
