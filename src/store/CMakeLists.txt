bulkhead_part(store USES base model PRIVATE wire SQLite::SQLite3 OpenSSL::Crypto)

# For bench/history.
add_executable(bulkhead-make-history ${PROJECT_SOURCE_DIR}/bench/make_history.cpp)
target_link_libraries(bulkhead-make-history PRIVATE store)
bulkhead_warnings(bulkhead-make-history)
