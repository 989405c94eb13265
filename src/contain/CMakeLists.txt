bulkhead_part(contain USES base PRIVATE ${CMAKE_DL_LIBS})
