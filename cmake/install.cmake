# What `cmake --install` does. Each component is a Debian package of the same name.
#
# PREFIX/lib/bulkhead holds bin and lib as the build directory does, so that programs and modules
# find each other in the same way wherever they are. The rest is links into it, and text.

set(home lib/bulkhead)
set(packaging ${PROJECT_SOURCE_DIR}/packaging)

# Files that are made for a component gather here, as they will lie below the prefix.
set(staged ${CMAKE_BINARY_DIR}/staged)

function(bulkhead_stage_link component link target)
  get_filename_component(directory ${staged}/${component}/${link} DIRECTORY)
  file(MAKE_DIRECTORY ${directory})
  file(RELATIVE_PATH relative ${directory} ${staged}/${component}/${target})
  file(CREATE_LINK ${relative} ${staged}/${component}/${link} SYMBOLIC)
endfunction()

get_property(installed_programs GLOBAL PROPERTY bulkhead_programs)
install(TARGETS ${installed_programs} DESTINATION ${home}/bin COMPONENT bulkhead)
bulkhead_stage_link(bulkhead bin/bulkhead ${home}/bin/bulkhead)
foreach(command ${slurm_commands})
  bulkhead_stage_link(bulkhead ${home}/bin/${command} ${home}/bin/bulkhead-client)
  bulkhead_stage_link(bulkhead-slurm-commands bin/${command} ${home}/bin/bulkhead-client)
endforeach()
set(staged_components bulkhead bulkhead-slurm-commands)

if(TARGET bulkhead_spank)
  install(TARGETS bulkhead_spank DESTINATION ${home}/lib COMPONENT bulkhead-slurm-plugin)
endif()
if(TARGET pam_bulkhead)
  install(TARGETS pam_bulkhead DESTINATION ${home}/lib COMPONENT libpam-bulkhead)
  bulkhead_stage_link(libpam-bulkhead lib/${CMAKE_LIBRARY_ARCHITECTURE}/security/pam_bulkhead.so
    ${home}/lib/pam_bulkhead.so)
  list(APPEND staged_components libpam-bulkhead)
endif()

install(FILES README.md LICENSE DESTINATION share/doc/bulkhead COMPONENT bulkhead)
install(DIRECTORY docs DESTINATION share/doc/bulkhead COMPONENT bulkhead)
install(FILES ${packaging}/prometheus/bulkhead-rules.yml DESTINATION share/bulkhead/prometheus
  COMPONENT bulkhead)

# Units name programs by their whole path, which `cmake --install --prefix` may be the first to tell.
foreach(unit bulkhead.slice bulkhead-jobs.service bulkhead-controller.service bulkhead-agent.service
             bulkhead-web.service)
  install(CODE "
    get_filename_component(PROGRAMS \"\${CMAKE_INSTALL_PREFIX}/${home}/bin\" ABSOLUTE)
    set(path \"\${CMAKE_INSTALL_PREFIX}/lib/systemd/system/${unit}\")
    message(STATUS \"Installing: \$ENV{DESTDIR}\${path}\")
    configure_file([[${packaging}/systemd/${unit}]] \"\$ENV{DESTDIR}\${path}\" @ONLY
      NO_SOURCE_PERMISSIONS)
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES \"\${path}\")" COMPONENT bulkhead)
endforeach()

# `bulkhead up --enable` carries the units that it writes.
set(unit_files "")
foreach(unit bulkhead.slice bulkhead-jobs.service bulkhead.service)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${packaging}/systemd/${unit})
  file(READ ${packaging}/systemd/${unit} text)
  string(APPEND unit_files "{\"${unit}\", R\"unit(${text})unit\"},\n")
endforeach()
file(CONFIGURE OUTPUT include/manage/src/unit_files.inc CONTENT "@unit_files@" @ONLY)

find_program(PYTHON3 python3 HINTS /usr/bin)
if(PYTHON3)
  file(GLOB generator CONFIGURE_DEPENDS ${packaging}/manuals/*.*)
  set(tables ${PROJECT_SOURCE_DIR}/docs/compatibility.md)
  add_custom_command(
    OUTPUT ${staged}/bulkhead/share/man/man1/bulkhead.1
    COMMAND ${PYTHON3} -B ${packaging}/manuals/generate.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${tables}
            ${PROJECT_VERSION} ${staged} ${slurm_commands}
    DEPENDS ${installed_programs} ${generator} ${tables}
    COMMENT "Writing manual pages and completions"
    VERBATIM)
  add_custom_target(manuals ALL DEPENDS ${staged}/bulkhead/share/man/man1/bulkhead.1)
  add_dependencies(programs manuals)
else()
  message(WARNING "There is no python3, so there will be no manual pages or completions.")
endif()

foreach(component ${staged_components})
  install(DIRECTORY ${staged}/${component}/ DESTINATION . COMPONENT ${component})
endforeach()
