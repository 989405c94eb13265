bulkhead_part(cli USES base model accounts client wire)
bulkhead_program(bulkhead-client cli SLIM)
# It has no privilege to protect, and relocating it would be a fifth of its start-up.
target_link_options(bulkhead-client PRIVATE -no-pie)
# The linker would keep libm for code that it then drops, and every command would load it.
if(CMAKE_BUILD_TYPE STREQUAL Release AND NOT BULKHEAD_SANITIZE)
  target_link_options(bulkhead-client PRIVATE -nodefaultlibs)
  set(CMAKE_CXX_STANDARD_LIBRARIES "-l:libstdc++.a -lgcc -lgcc_eh -lc")
endif()
set(slurm_commands sacct sacctmgr salloc sattach sbatch sbcast scancel scontrol sdiag seff
                   sinfo sprio squeue sreport srun sshare sstat)
set(slurm_commands ${slurm_commands} PARENT_SCOPE)
foreach(command ${slurm_commands})
  file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  file(CREATE_LINK bulkhead-client ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${command} SYMBOLIC)
endforeach()
