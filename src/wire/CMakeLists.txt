bulkhead_part(wire USES base model PRIVATE ${PROTOBUF_LITE})

# Each after those that it imports.
set(protos accounts.proto host.proto launch.proto mpi.proto upkeep.proto bulkhead.proto node.proto)
list(TRANSFORM protos PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
protobuf_generate_cpp(message_sources message_headers ${protos})
set(generator ${PROJECT_SOURCE_DIR}/cmake/generate_codec.cmake)
add_custom_command(
  OUTPUT codec.cc
  COMMAND ${CMAKE_COMMAND} "-DPROTOS=${protos}" -DOUTPUT=codec.cc -P ${generator}
  DEPENDS ${protos} ${generator}
  VERBATIM)
target_sources(wire PRIVATE ${message_sources} codec.cc)
target_include_directories(wire SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR} ${Protobuf_INCLUDE_DIRS})
set_source_files_properties(${message_sources} codec.cc PROPERTIES COMPILE_OPTIONS -w)
