bulkhead_part(agent USES base model wire io contain ledger PRIVATE PkgConfig::hwloc)
bulkhead_program(bulkhead-agent agent)
