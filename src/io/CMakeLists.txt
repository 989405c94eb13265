find_package(OpenSSL REQUIRED COMPONENTS SSL Crypto)
# Only the header: the library is loaded where a site uses it.
find_path(MUNGE_INCLUDE_DIR munge.h REQUIRED)

bulkhead_part(io USES base model wire PRIVATE spdlog::spdlog Threads::Threads OpenSSL::SSL)
target_include_directories(io SYSTEM PRIVATE ${ASIO_INCLUDE_DIR} ${MUNGE_INCLUDE_DIR})
