bulkhead_program(bulkhead-watcher slurm_plugin SLIM)
