bulkhead_part(wire USES base model)

# Each after those that it imports.
set(protos accounts.proto trail.proto host.proto launch.proto mpi.proto upkeep.proto
           use_timeline.proto observation.proto job_spec.proto job.proto cluster.proto
           requests.proto replies.proto node_protocol.proto client.proto node.proto
           keeper.proto tunnel.proto)
list(TRANSFORM protos PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
file(GLOB headers CONFIGURE_DEPENDS ../base/cause.h ../model/*.h *_messages.h)
set(generator ${PROJECT_SOURCE_DIR}/cmake/generate_codec.cmake)
add_custom_command(
  OUTPUT codec.cc
  COMMAND ${CMAKE_COMMAND} "-DPROTOS=${protos}" "-DHEADERS=${headers}" -DOUTPUT=codec.cc
          -P ${generator}
  DEPENDS ${protos} ${headers} ${generator}
  VERBATIM)
target_sources(wire PRIVATE codec.cc)
set_source_files_properties(codec.cc PROPERTIES COMPILE_OPTIONS -w)
