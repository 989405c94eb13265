cmake_minimum_required(VERSION 3.22)
project(Bulkhead VERSION 0.1.0 LANGUAGES CXX)

option(BULKHEAD_TESTS "Build the tests" OFF)
option(BULKHEAD_WERROR "Treat warnings in src/ as errors" OFF)
option(BULKHEAD_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_DEBUG "-g1")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

add_compile_options(-ffunction-sections -fdata-sections -fstack-protector-strong)
add_link_options(-Wl,--gc-sections -Wl,--as-needed)
if(BULKHEAD_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/dependencies.cmake)
include(cmake/parts.cmake)

foreach(part base model wire config io
             control/accounts control/sched control/controller control/store control/server
             node/hardware node/contain node/ledger node/mpi
             node/keeper node/agent node/anchor node/pam
             tunnel tunnel/forwarding
             api/session api/submit api/views api/changes
             front/console front/cli front/top front/page front/web front/manage
             slurm_plugin tools/sim tools/import)
  add_subdirectory(src/${part})
endforeach()
if(NOT BULKHEAD_FUZZERS)
  add_subdirectory(bench)
  include(cmake/install.cmake)
endif()

if(BULKHEAD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
