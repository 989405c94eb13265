bulkhead_part(manage USES base model wire config contain ledger keeper submit views console
                          slurm_plugin CLI11::CLI11
              PRIVATE nlohmann_json::nlohmann_json)
bulkhead_program(bulkhead manage SLIM)
