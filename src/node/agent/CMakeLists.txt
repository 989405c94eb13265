bulkhead_part(agent USES base model wire io hardware contain ledger)
bulkhead_program(bulkhead-agent agent)
