# Each folder of src/ is a part. A part sees the headers of the parts that it names after USES and
# no others, so an include against the layering fails to compile.

# Programs and modules link the same objects. Clang's for a position-independent program already
# suit a module, and GCC's do not. Without interposition GCC inlines as before, and in a program the
# linker turns the indirect references back into direct ones.
include(CheckCXXSymbolExists)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  check_cxx_symbol_exists(__PIC__ "" objects_suit_modules)
endif()
if(NOT objects_suit_modules)
  add_compile_options(-fPIC -fno-semantic-interposition)
endif()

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

# bulkhead_part(NAME USES ... PRIVATE ...): a library of the folder's sources, less main.cpp and
# any folder that is a part of its own.
function(bulkhead_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part "" "" "USES;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  file(GLOB inner_parts */CMakeLists.txt)
  foreach(inner IN LISTS inner_parts)
    cmake_path(GET inner PARENT_PATH inner)
    file(GLOB_RECURSE its_sources ${inner}/*.cpp)
    list(REMOVE_ITEM sources ${its_sources})
  endforeach()
  add_library(${name} STATIC ${sources})
  set(view ${CMAKE_BINARY_DIR}/include/${name}/src)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
  get_filename_component(above ${view}/${folder} DIRECTORY)
  file(MAKE_DIRECTORY ${above})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${folder} SYMBOLIC)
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
  set_property(GLOBAL APPEND PROPERTY bulkhead_programs ${name})
  target_link_libraries(${name} PRIVATE ${part})
  bulkhead_warnings(${name})
  if("SLIM" IN_LIST ARGN AND NOT BULKHEAD_SANITIZE)
    target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc -Wl,-z,now)
  else()
    # Where the relocatable archive has its libraries. The older tag holds for what they load, too.
    target_link_options(${name} PRIVATE -Wl,--disable-new-dtags)
    set_target_properties(${name} PROPERTIES INSTALL_RPATH $ORIGIN/../lib/bundled
      INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
  endif()
endfunction()

# The linker would keep libm for code that it then drops, and every start or fork would pay for it.
# It holds for the whole folder, which must have no other program.
macro(bulkhead_load_only_libc name)
  if(CMAKE_BUILD_TYPE STREQUAL Release AND NOT BULKHEAD_SANITIZE)
    target_link_options(${name} PRIVATE -nodefaultlibs)
    set(CMAKE_CXX_STANDARD_LIBRARIES "-l:libstdc++.a -lgcc -lgcc_eh -lc")
  endif()
endmacro()

# bulkhead_module(NAME PART EXPORTS ... [LINKS ...] [HOSTED]): the folder's main.cpp as lib/NAME.so,
# for another project's program to load. That program sees only the symbols after EXPORTS, and gains
# no C++ library.  A HOSTED module calls functions that the program defines.
function(bulkhead_module name part)
  cmake_parse_arguments(PARSE_ARGV 2 module "HOSTED" "" "EXPORTS;LINKS")
  add_library(${name} MODULE main.cpp)
  add_dependencies(programs ${name})
  set_target_properties(${name} PROPERTIES PREFIX "" POSITION_INDEPENDENT_CODE OFF)
  target_link_libraries(${name} PRIVATE ${part} ${module_LINKS})
  bulkhead_warnings(${name})

  set(script ${CMAKE_CURRENT_BINARY_DIR}/${name}.exports)
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: @module_EXPORTS@; local: *; };\n" @ONLY)
  set_target_properties(${name} PROPERTIES LINK_DEPENDS ${script})
  list(TRANSFORM module_EXPORTS PREPEND -Wl,--require-defined=)
  target_link_options(${name} PRIVATE -Wl,--version-script=${script} -Wl,-Bsymbolic ${module_EXPORTS})
  if(NOT BULKHEAD_SANITIZE)
    target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc)
    if(NOT module_HOSTED)
      target_link_options(${name} PRIVATE -Wl,-z,defs)
    endif()
  endif()
endfunction()
