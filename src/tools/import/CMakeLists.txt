bulkhead_part(import USES base model wire config accounts store server sim)
bulkhead_program(bulkhead-import import)
