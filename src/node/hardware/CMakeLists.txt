bulkhead_part(hardware USES base model PRIVATE PkgConfig::hwloc)
# The keeper links this part too, and would load hwloc if topology.cpp shared an object with others.
set_target_properties(hardware PROPERTIES UNITY_BUILD OFF)
