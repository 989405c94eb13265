// The keys that say how nodes fence their jobs in: Slurm's, then our own, then cgroup.conf's.
#include "base/rlimits.h"
#include "base/text.h"
#include "config/keys.h"

namespace bulkhead::inline config {
namespace {

using Policy = ContainmentPolicy;

Result<Verdict> read_propagated(Draft& draft, std::string_view value) {
  BH_LET(const auto limits, parse_rlimits(value.empty() ? "ALL" : value));
  draft.cluster.containment.unpropagated_limits = rlimits_other_than(limits);
  return Verdict{};
}

Result<Verdict> read_unpropagated(Draft& draft, std::string_view value) {
  BH_LET(draft.cluster.containment.unpropagated_limits, parse_rlimits(value));
  return Verdict{};
}

Result<Verdict> read_guard(Draft& draft, std::string_view value) {
  const auto mode = from_word<GuardMode>(to_lower(value));
  if (!mode) return fail("expected kill, warn or off");
  draft.cluster.containment.guard = *mode;
  return Verdict{};
}

constexpr KeyRow kContainmentKeys[] = {
    {"VSizeFactor", into<&Policy::virtual_size_percent>},
    {"KillWait", into<&Policy::kill_wait_seconds>},
    {"UnkillableStepTimeout", count_into<&Policy::unkillable_seconds>},
    {"PropagateResourceLimits", read_propagated},
    {"PropagateResourceLimitsExcept", read_unpropagated},

    {"Guard", read_guard},
    {"GuardSeconds", count_into<&Policy::guard_seconds>},
    {"MemoryReserve", into<&Policy::reserve_mb>},
    {"LostMemoryDrainPercent", into<&Policy::lost_memory_drain_percent>},
    {"ProcessesPerCPU", count_into<&Policy::processes_per_cpu>},
    {"AllowHostIPC", into<&Policy::allow_host_ipc>},
    {"PrivateTmp", into<&Policy::private_tmp>},
    {"UserNamespaces", into<&Policy::user_namespaces>},
};

constexpr KeyRow kCgroupKeys[] = {
    {"ConstrainRAMSpace", into<&Draft::constrain_ram>},
    {"ConstrainSwapSpace", into<&Draft::constrain_swap>},
    {"ConstrainCores", into<&Policy::constrain_cpus>},
    {"AllowedRAMSpace", into<&Policy::allowed_ram_percent>},
    {"AllowedSwapSpace", into<&Policy::allowed_swap_percent>},
    {"MaxRAMPercent", into<&Policy::max_ram_percent>},
    {"MaxSwapPercent", into<&Policy::max_swap_percent>},
    {"MinRAMSpace", into<&Policy::min_ram_mb>},
    not_needed("CgroupPlugin CgroupMountpoint CgroupAutomount CgroupReleaseAgentDir "
               "CgroupJobIdPaths CgroupSlice EnableControllers EnableExtraControllers "
               "IgnoreSystemd IgnoreSystemdOnFailure SystemdTimeout",
               "the agent finds and prepares its cgroups by trying"),
    not_needed("ConstrainKmemSpace AllowedKmemSpace MaxKmemPercent MinKmemSpace",
               "kernel memory counts towards the job's memory"),
    {"ConstrainDevices", into<&DeviceSettings::constrain, &DeviceSettings::constrain_tasks>},
    not_needed("AllowedDevicesFile", "only the devices of gres.conf are fenced off"),
    not_needed("MemoryLimitEnforcement MemoryLimitThreshold",
               "Slurm accepts it and does nothing with it"),
    unsupported("MemorySwappiness", "jobs have the node's swappiness"),
    unsupported("TaskAffinity", "tasks are not bound to single CPUs", "no"),
    unsupported("SignalChildrenProcesses", "which processes get a signal is not configurable"),
};

}  // namespace

std::span<const KeyRow> containment_keys() { return kContainmentKeys; }
std::span<const KeyRow> cgroup_keys() { return kCgroupKeys; }

}  // namespace bulkhead::inline config
