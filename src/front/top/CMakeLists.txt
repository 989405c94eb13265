pkg_check_modules(ncursesw REQUIRED ncursesw)
bulkhead_part(top USES base model wire session views console CLI11::CLI11 Threads::Threads
              PRIVATE ${ncursesw_LINK_LIBRARIES})
target_include_directories(top SYSTEM PRIVATE ${ncursesw_INCLUDE_DIRS})
# The names of curses are short and global.
set_source_files_properties(screen.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
bulkhead_program(bulkhead-top top)
