bulkhead_part(cli USES base model accounts client wire)
bulkhead_program(bulkhead-client cli SLIM)
# It has no privilege to protect, and relocating it would be a fifth of its start-up.
target_link_options(bulkhead-client PRIVATE -no-pie)
foreach(command sacct sacctmgr salloc sattach sbatch sbcast scancel scontrol sdiag seff
                sinfo sprio squeue sreport srun sshare sstat)
  file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  file(CREATE_LINK bulkhead-client ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${command} SYMBOLIC)
endforeach()
