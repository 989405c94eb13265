# Each folder of src/ is a part. A part sees the headers of the parts that it names after USES and
# no others, so an include against the layering fails to compile.

include(${CMAKE_CURRENT_LIST_DIR}/precompile.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/unity.cmake)

add_custom_target(programs)

function(bulkhead_warnings target)
  # Designated initialisers leave fields at their defaults on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
  if(BULKHEAD_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
endfunction()

# bulkhead_part(NAME USES ... PRIVATE ...): a library of the folder's sources, less main.cpp.
function(bulkhead_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part "" "" "USES;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${name} STATIC ${sources})
  set(view ${CMAKE_BINARY_DIR}/include/${name}/src)
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${name} SYMBOLIC)
  target_include_directories(${name} PUBLIC ${view})
  target_link_libraries(${name} PUBLIC ${part_USES} PRIVATE ${part_PRIVATE})
  bulkhead_precompile(${name} standard_set)
  bulkhead_unity(${name} ${sources})
  bulkhead_warnings(${name})
endfunction()

# bulkhead_program(NAME PART [SLIM]): the folder's main.cpp. A SLIM program is started or forked
# once per job, where loading libstdc++ would double its cost.
function(bulkhead_program name part)
  add_executable(${name} main.cpp)
  add_dependencies(programs ${name})
  target_link_libraries(${name} PRIVATE ${part})
  bulkhead_warnings(${name})
  if("SLIM" IN_LIST ARGN AND NOT BULKHEAD_SANITIZE)
    target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc -Wl,-z,now)
  endif()
endfunction()
