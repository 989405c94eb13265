# Reading the standard headers takes the compiler about as long as a file of ours does, so they are
# read once.

string(COMPARE EQUAL ${CMAKE_CXX_COMPILER_ID} GNU by_default)
option(BULKHEAD_PRECOMPILE "Precompile the standard headers" ${by_default})

set(standard_headers
  <algorithm> <array> <charconv> <chrono> <cstdint> <cstring> <deque> <functional> <map> <memory>
  <numeric> <optional> <set> <span> <string> <string_view> <unordered_map> <utility> <variant>
  <vector> <tl/expected.hpp>)

if(BULKHEAD_PRECOMPILE)
  # A target whose flags do not suit the precompiled headers reads them as text.
  add_compile_options(-Wno-error=invalid-pch)
  if(CCACHE)
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    # ccache may hand back a precompiled header from before its sources were last touched.
    add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
  endif()
endif()

# bulkhead_header_set(NAME HEADER...): a target that precompiles the headers.
function(bulkhead_header_set name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE tl::expected)
  target_precompile_headers(${name} PRIVATE ${ARGN})
endfunction()

# bulkhead_precompile(TARGET SET)
function(bulkhead_precompile target set)
  if(BULKHEAD_PRECOMPILE)
    target_precompile_headers(${target} REUSE_FROM ${set})
  endif()
endfunction()

bulkhead_header_set(standard_set ${standard_headers})
