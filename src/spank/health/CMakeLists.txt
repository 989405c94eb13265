bulkhead_program(bulkhead-health spank SLIM)
