bulkhead_part(model USES tl::expected)
