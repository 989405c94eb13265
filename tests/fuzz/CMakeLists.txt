# Configured by scripts/fuzz, with clang and the sanitizers. Each NAME_fuzzer.cpp becomes fuzz_NAME.
set(src ${PROJECT_SOURCE_DIR}/src)

add_library(fuzz_input STATIC input.cpp)
target_include_directories(fuzz_input PUBLIC . ${src})
target_link_libraries(fuzz_input PUBLIC base)

# Nearly every input has an unknown word, and suggesting another would take most of a run.
set_source_files_properties(${src}/base/spelling.cpp TARGET_DIRECTORY base PROPERTIES
  COMPILE_OPTIONS "-O2;-fno-sanitize=fuzzer-no-link" SKIP_PRECOMPILE_HEADERS ON)

function(bulkhead_fuzzer name)
  add_executable(fuzz_${name} ${name}_fuzzer.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN} fuzz_input)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

# A few files of a large part, so that the rest of it need not be compiled.
function(bulkhead_excerpt name)
  list(TRANSFORM ARGN PREPEND ${src}/)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC model fuzz_input)
  bulkhead_precompile(${name} standard_set)
endfunction()

bulkhead_excerpt(option_readers api/submit/*.cpp wire/*_binding.cpp)
bulkhead_excerpt(trace_readers tools/sim/swf.cpp tools/sim/sacct_t*.cpp tools/sim/trace.cpp tools/sim/trace_lines.cpp)

bulkhead_fuzzer(accounts accounts)
bulkhead_fuzzer(config config)
bulkhead_fuzzer(hostlist)
bulkhead_fuzzer(options option_readers)
bulkhead_fuzzer(script option_readers)
bulkhead_fuzzer(trace trace_readers ZLIB::ZLIB)
bulkhead_fuzzer(wire wire)
