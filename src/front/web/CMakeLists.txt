pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
find_package(OpenSSL REQUIRED COMPONENTS SSL)
bulkhead_part(web USES base model wire accounts session submit views changes console page
              PRIVATE PkgConfig::httplib OpenSSL::SSL Threads::Threads nlohmann_json::nlohmann_json
                      PkgConfig::prometheus)
bulkhead_program(bulkhead-web web)
