# Only the module needs Slurm's headers.
bulkhead_part(slurm_plugin USES base config contain ledger PRIVATE nlohmann_json::nlohmann_json)
add_subdirectory(watcher)
add_subdirectory(health)

find_path(BULKHEAD_SLURM_INCLUDE_DIR slurm/spank.h
          DOC "The folder with slurm/spank.h of the Slurm that is to load the plugin")
if(NOT EXISTS "${BULKHEAD_SLURM_INCLUDE_DIR}/slurm/spank.h")
  message(WARNING "The Slurm plugin is left out, for lack of slurm/spank.h: install libslurm-dev, "
                  "or set BULKHEAD_SLURM_INCLUDE_DIR.")
  return()
endif()
bulkhead_module(bulkhead_spank slurm_plugin HOSTED
  EXPORTS plugin_name plugin_type plugin_version spank_plugin_version slurm_spank_init
          slurm_spank_init_post_opt slurm_spank_task_init_privileged slurm_spank_task_post_fork
          slurm_spank_task_exit slurm_spank_exit slurm_spank_job_epilog)
target_include_directories(bulkhead_spank SYSTEM PRIVATE ${BULKHEAD_SLURM_INCLUDE_DIR})
target_link_libraries(bulkhead_spank PRIVATE ${CMAKE_DL_LIBS})
