bulkhead_part(server USES base model wire config controller store io)
bulkhead_program(bulkhead-controller server)
