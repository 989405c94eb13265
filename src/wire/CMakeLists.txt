bulkhead_part(wire USES base model PRIVATE ${PROTOBUF_LITE})

protobuf_generate_cpp(message_sources message_headers bulkhead.proto)
set(generator ${PROJECT_SOURCE_DIR}/cmake/generate_codec.cmake)
add_custom_command(
  OUTPUT codec.cc
  COMMAND ${CMAKE_COMMAND} -DPROTO=${CMAKE_CURRENT_SOURCE_DIR}/bulkhead.proto -DOUTPUT=codec.cc
          -P ${generator}
  DEPENDS bulkhead.proto ${generator})
target_sources(wire PRIVATE ${message_sources} codec.cc)
target_include_directories(wire SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR} ${Protobuf_INCLUDE_DIRS})
set_source_files_properties(${message_sources} codec.cc PROPERTIES COMPILE_OPTIONS -w)
