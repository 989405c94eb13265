bulkhead_part(store USES base model PRIVATE wire SQLite::SQLite3 OpenSSL::Crypto)
