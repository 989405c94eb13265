bulkhead_program(bulkhead-watcher spank SLIM)
