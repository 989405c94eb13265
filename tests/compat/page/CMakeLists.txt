add_executable(compatibility_page main.cpp)
target_compile_options(compatibility_page PRIVATE -O0)
target_link_libraries(compatibility_page PRIVATE cli config)
set_target_properties(compatibility_page PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)

set(files ${CMAKE_CURRENT_SOURCE_DIR}/differences.md ${PROJECT_SOURCE_DIR}/docs/compatibility.md)
add_custom_target(compatibility COMMAND compatibility_page write ${files})
add_test(NAME compatibility_page COMMAND compatibility_page check ${files})
