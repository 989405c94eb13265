find_path(BEAST_INCLUDE_DIR boost/beast/http.hpp REQUIRED)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
find_package(OpenSSL REQUIRED COMPONENTS SSL)
bulkhead_part(web USES base model wire accounts session submit views changes console page
              PRIVATE OpenSSL::SSL Threads::Threads nlohmann_json::nlohmann_json PkgConfig::prometheus)
target_include_directories(web SYSTEM PRIVATE ${BEAST_INCLUDE_DIR})
bulkhead_program(bulkhead-web web)
