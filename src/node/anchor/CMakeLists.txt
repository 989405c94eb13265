bulkhead_program(bulkhead-anchor contain SLIM)
