bulkhead_part(server USES base model wire config controller store io PRIVATE session PkgConfig::lua)
bulkhead_program(bulkhead-controller server)

# libjwt is loaded at the first token, by the name of the release whose header was compiled in.
find_library(jwt_library jwt REQUIRED)
file(REAL_PATH ${jwt_library} jwt_file)
string(REGEX MATCH "libjwt\\.so\\.[0-9]+" jwt_name ${jwt_file})
target_compile_definitions(server PRIVATE BULKHEAD_JWT_LIBRARY="${jwt_name}")
