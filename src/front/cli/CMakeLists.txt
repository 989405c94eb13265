bulkhead_part(cli USES base model accounts wire session tunnel submit views changes console)
bulkhead_program(bulkhead-client cli SLIM)
# It has no privilege to protect, and relocating it would be a fifth of its start-up.
target_link_options(bulkhead-client PRIVATE -no-pie)
bulkhead_load_only_libc(bulkhead-client)
set(slurm_commands sacct sacctmgr salloc sattach sbatch sbcast scancel scontrol sdiag seff
                   sinfo sprio squeue sreport srun sshare sstat)
set(slurm_commands ${slurm_commands} PARENT_SCOPE)
foreach(command ${slurm_commands})
  file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  file(CREATE_LINK bulkhead-client ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${command} SYMBOLIC)
endforeach()
