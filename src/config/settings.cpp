#include <algorithm>

#include "base/rlimits.h"
#include "base/text.h"
#include "base/version.h"
#include "config/load.h"

namespace bulkhead {
namespace {

std::string yes_or_no(bool value) { return value ? "yes" : "no"; }
std::string or_null(const std::string& text) { return text.empty() ? "(null)" : text; }
std::string seconds(uint32_t count) { return format("{} sec", count); }
std::string percent(double share) { return format("{:.1f}%", share); }

Setting memory_setting(std::string_view prefix, std::optional<uint64_t> per_cpu,
                       std::optional<uint64_t> per_node) {
  if (per_cpu) return {format("{}PerCPU", prefix), std::to_string(*per_cpu)};
  const uint64_t megabytes = per_node.value_or(0);
  return {format("{}PerNode", prefix), megabytes == 0 ? "UNLIMITED" : std::to_string(megabytes)};
}

std::vector<Setting> scheduling_settings(const ClusterConfig& cluster) {
  const MemoryPolicy& memory = cluster.memory;
  return {
      {"AccountingStorageEnforce", cluster.enforcement.qos ? "qos" : "none"},
      {"ClusterName", cluster.name},
      memory_setting("DefMem", memory.default_per_cpu_mb, memory.default_per_node_mb),
      {"DependencyParameters", cluster.kill_invalid_dependents ? "kill_invalid_depend" : "(null)"},
      {"EnforcePartLimits", cluster.enforces_partition_limits ? "ALL" : "NO"},
      {"FirstJobId", std::to_string(cluster.first_job_id)},
      {"GresTypes", or_null(join(cluster.gres_types, ","))},
      {"JobRequeue", cluster.requeue_by_default ? "1" : "0"},
      {"KillOnBadExit", cluster.kill_on_bad_exit ? "1" : "0"},
      {"Licenses", or_null(to_string(cluster.licenses))},
      {"MaxArraySize", std::to_string(cluster.max_array_size)},
      {"MaxJobCount", std::to_string(cluster.max_job_count)},
      memory_setting("MaxMem", memory.max_per_cpu_mb, memory.max_per_node_mb),
      {"MinJobAge", seconds(cluster.min_job_age_seconds)},
      {"MpiDefault", "none"},
      {"PreemptMode", "OFF"},
      {"PriorityType", "priority/basic"},
      {"SchedulerType", "sched/builtin"},
      {"SelectType", "select/cons_tres"},
      {"SelectTypeParameters", format("CR_{}{}", cluster.whole_cores ? "CORE" : "CPU",
                                      cluster.reserves_memory ? "_MEMORY" : "")},
      {"SLURM_VERSION", std::string(kSlurmVersion)},
  };
}

std::vector<Setting> containment_settings(const ContainmentPolicy& policy) {
  constexpr const char* kGuardModes[] = {"kill", "warn", "off"};
  return {
      {"AllowedRAMSpace", percent(policy.allowed_ram_percent)},
      {"AllowedSwapSpace", percent(policy.allowed_swap_percent)},
      {"AllowHostIPC", yes_or_no(policy.allow_host_ipc)},
      {"ConstrainCores", yes_or_no(policy.constrain_cpus)},
      {"ConstrainRAMSpace", yes_or_no(policy.constrain_memory)},
      {"ConstrainSwapSpace", yes_or_no(policy.constrain_swap)},
      {"Guard", kGuardModes[static_cast<size_t>(policy.guard)]},
      {"GuardSeconds", std::to_string(policy.guard_seconds)},
      {"KillWait", seconds(policy.kill_wait_seconds)},
      {"LostMemoryDrainPercent", percent(policy.lost_memory_drain_percent)},
      {"MaxRAMPercent", percent(policy.max_ram_percent)},
      {"MaxSwapPercent", percent(policy.max_swap_percent)},
      {"MemoryReserve", policy.reserve_mb ? format("{} MB", *policy.reserve_mb) : "(null)"},
      {"MinRAMSpace", format("{} MB", policy.min_ram_mb)},
      {"PrivateTmp", yes_or_no(policy.private_tmp)},
      {"ProcessesPerCPU", std::to_string(policy.processes_per_cpu)},
      {"PropagateResourceLimits", format_rlimits(rlimits_other_than(policy.unpropagated_limits))},
      {"UnkillableStepTimeout", seconds(policy.unkillable_seconds)},
      {"UserNamespaces", yes_or_no(policy.user_namespaces)},
      {"VSizeFactor", format("{} percent", policy.virtual_size_percent)},
  };
}

}  // namespace

std::vector<Setting> settings_in_force(const ClusterConfig& cluster) {
  std::vector<Setting> settings = scheduling_settings(cluster);
  for (Setting& setting : containment_settings(cluster.containment))
    settings.push_back(std::move(setting));
  std::sort(settings.begin(), settings.end(),
            [](const Setting& a, const Setting& b) { return to_lower(a.key) < to_lower(b.key); });
  return settings;
}

}  // namespace bulkhead
