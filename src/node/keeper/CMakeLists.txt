bulkhead_part(keeper USES base model wire hardware contain tunnel mpi)
bulkhead_program(bulkhead-keeper keeper SLIM)
bulkhead_load_only_libc(bulkhead-keeper)
