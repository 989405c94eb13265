bulkhead_part(keeper USES base model wire contain)
bulkhead_program(bulkhead-keeper keeper SLIM)
