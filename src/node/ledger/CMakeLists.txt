bulkhead_part(ledger USES base PRIVATE nlohmann_json::nlohmann_json)
