bulkhead_program(bulkhead-health slurm_plugin SLIM)
