bulkhead_part(server USES base model wire config controller store io PRIVATE client PkgConfig::lua)
bulkhead_program(bulkhead-controller server)
