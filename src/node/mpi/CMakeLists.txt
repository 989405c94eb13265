# Only libpmix's headers are needed here: the library is loaded when a rank asks for it.
pkg_check_modules(pmix REQUIRED pmix>=4)
bulkhead_part(mpi USES base wire)
target_include_directories(mpi SYSTEM PRIVATE ${pmix_INCLUDE_DIRS})
