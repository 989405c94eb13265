bulkhead_part(io USES base wire PRIVATE spdlog::spdlog Threads::Threads)
target_include_directories(io SYSTEM PRIVATE ${ASIO_INCLUDE_DIR})
