bulkhead_part(agent USES base model wire io hardware contain ledger forwarding)
bulkhead_program(bulkhead-agent agent)
