bulkhead_part(contain USES base hardware)
