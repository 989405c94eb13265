bulkhead_part(page USES base model session views console)

find_file(BULKHEAD_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js NO_DEFAULT_PATH
          DOC "chart.min.js of Chart.js 3")
if(NOT EXISTS "${BULKHEAD_CHART_JS}")
  message(FATAL_ERROR "The page needs Chart.js 3: install libjs-chart.js, or name its chart.min.js "
                      "with -DBULKHEAD_CHART_JS=FILE")
endif()

# The assembler copies the files in, which costs the compiler nothing.
file(GLOB files CONFIGURE_DEPENDS files/*)
set(copies "")
set(entries "")
foreach(file IN LISTS files BULKHEAD_CHART_JS)
  cmake_path(GET file FILENAME name)
  if(file STREQUAL BULKHEAD_CHART_JS)
    set(name chart.min.js)
  endif()
  string(MAKE_C_IDENTIFIER bulkhead_page_${name} symbol)
  string(APPEND copies
    "extern \"C\" const char ${symbol}[];\n"
    "asm(\".pushsection .rodata.${symbol}, \\\"a\\\"; .global ${symbol}; .hidden ${symbol}\\n\"\n"
    "    \"${symbol}: .incbin \\\"${file}\\\"; .byte 0; .popsection\");\n")
  string(APPEND entries "  if (name == \"${name}\") return ${symbol};\n")
endforeach()
configure_file(embedded.cpp.in embedded.cpp @ONLY)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)
target_sources(page PRIVATE ${embedded})
set_source_files_properties(${embedded} PROPERTIES OBJECT_DEPENDS "${files};${BULKHEAD_CHART_JS}"
                            SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
