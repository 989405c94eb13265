if(BULKHEAD_FUZZERS)
  add_subdirectory(fuzz)
  return()
endif()

find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

bulkhead_header_set(test_set ${standard_headers} <gtest/gtest.h> <rapidcheck/gtest.h>)
target_compile_options(test_set PRIVATE -O0)
target_link_libraries(test_set PRIVATE GTest::gtest_main rapidcheck)

# One test program for each folder of unit/, which is named for the part that it tests.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true unit/*)
list(FILTER folders EXCLUDE REGEX "\\.h$")
foreach(folder ${folders})
  get_filename_component(part ${folder} NAME)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${part}_test ${sources})
  target_include_directories(${part}_test PRIVATE unit)
  target_compile_options(${part}_test PRIVATE -O0)
  target_link_libraries(${part}_test PRIVATE ${part} GTest::gtest_main rapidcheck)
  bulkhead_precompile(${part}_test test_set)
  set_target_properties(${part}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
  add_test(NAME ${part} COMMAND ${part}_test)
  set_tests_properties(${part} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
endforeach()

# A cluster test runs it on PostgreSQL.
add_dependencies(programs store_test)

add_test(NAME lengths COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-lengths ${PROJECT_SOURCE_DIR})
add_subdirectory(compat/page)
