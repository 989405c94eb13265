bulkhead_part(store USES base model Threads::Threads
              PRIVATE wire SQLite::SQLite3 OpenSSL::Crypto)
# For the SHA-256 functions that need no provider.
target_compile_definitions(store PRIVATE OPENSSL_API_COMPAT=10101)
# Only its header: libpq is loaded when a configuration asks for it.
find_path(LIBPQ_INCLUDE_DIR libpq-fe.h PATH_SUFFIXES postgresql pgsql REQUIRED)
target_include_directories(store SYSTEM PRIVATE ${LIBPQ_INCLUDE_DIR})

# For bench/history.
add_executable(bulkhead-make-history ${PROJECT_SOURCE_DIR}/bench/make_history.cpp)
target_link_libraries(bulkhead-make-history PRIVATE store)
bulkhead_warnings(bulkhead-make-history)
