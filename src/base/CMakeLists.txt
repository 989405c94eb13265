bulkhead_part(base USES tl::expected PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(base SYSTEM PUBLIC
  $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS BULKHEAD_VERSION="${PROJECT_VERSION}")
