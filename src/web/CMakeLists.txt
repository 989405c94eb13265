pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
find_package(OpenSSL REQUIRED COMPONENTS SSL)
bulkhead_part(web USES base model wire accounts client cli page
              PRIVATE PkgConfig::httplib OpenSSL::SSL Threads::Threads nlohmann_json::nlohmann_json)
bulkhead_program(bulkhead-web web)
