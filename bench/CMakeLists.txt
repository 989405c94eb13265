# bench_program(NAME SOURCE PART): for the scripts here. None is installed.
function(bench_program name source part)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${part})
  bulkhead_precompile(${name} standard_set)
  bulkhead_warnings(${name})
endfunction()

bench_program(bulkhead-submit-many submit_many.cpp cli)
# A cluster test runs it.
add_dependencies(programs bulkhead-submit-many)
bench_program(bulkhead-bare-launcher bare_launcher.cpp contain)
if(NOT BULKHEAD_SANITIZE)
  target_link_options(bulkhead-bare-launcher PRIVATE -static-libstdc++ -static-libgcc -Wl,-z,now)
endif()
bench_program(bulkhead-stand-ins stand_ins.cpp agent)
