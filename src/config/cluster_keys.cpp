// The keys of slurm.conf that shape the cluster as a whole.
#include "base/text.h"
#include "config/keys.h"
#include "model/index_set.h"

namespace bulkhead {
namespace {

Result<Verdict> read_cluster_name(Draft& draft, std::string_view value) {
  if (value.empty()) return fail("expected a name");
  draft.cluster.name = to_lower(value);
  return Verdict{};
}

Result<Verdict> read_select_type(Draft& draft, std::string_view value) {
  if (value.starts_with("select/")) value.remove_prefix(value.find('/') + 1);
  draft.whole_nodes = is_one_of(value, "linear");
  if (draft.whole_nodes || is_one_of(value, "cons_tres cons_res")) return Verdict{};
  return Verdict{KeySupport::kUnsupported, "nodes are shared out as by select/cons_tres"};
}

Result<Verdict> read_select_parameters(Draft& draft, std::string_view value) {
  std::vector<std::string> ignored;
  draft.selects_memory = value.empty() ? std::nullopt : std::optional(false);
  draft.cluster.whole_cores = false;
  for (const std::string_view flag : split(value, ',')) {
    if (is_one_of(flag, "CR_Memory CR_CPU_Memory CR_Core_Memory CR_Socket_Memory")) {
      draft.selects_memory = true;
    }
    if (is_one_of(flag, "CR_Core CR_Core_Memory CR_Socket CR_Socket_Memory")) {
      draft.cluster.whole_cores = true;
    }
    if (!is_one_of(flag, "CR_CPU CR_CPU_Memory CR_Core CR_Core_Memory CR_Memory")) {
      ignored.emplace_back(flag);
    }
  }
  return verdict_on_flags(ignored);
}

// For a list of flags of which one is known.
Verdict read_lone_flag(std::string_view value, std::string_view known, bool& field) {
  std::vector<std::string> ignored;
  for (const std::string_view flag : split(value, ',')) {
    if (equals_ignoring_case(flag, known)) {
      field = true;
    } else {
      ignored.emplace_back(flag.substr(0, flag.find('=')));
    }
  }
  return verdict_on_flags(ignored);
}

Result<Verdict> read_dependency_flags(Draft& draft, std::string_view value) {
  return read_lone_flag(value, "kill_invalid_depend", draft.cluster.kill_invalid_dependents);
}

Result<Verdict> read_gather_flags(Draft& draft, std::string_view value) {
  return read_lone_flag(value, "OverMemoryKill", draft.over_memory_kill);
}

Result<Verdict> read_enforcement(Draft& draft, std::string_view value) {
  draft.cluster.enforcement.qos = false;
  if (value.empty() || is_one_of(value, "none no 0")) return Verdict{};
  bool restricts = false;
  std::vector<std::string> ignored;
  for (const std::string_view flag : split(value, ',')) {
    // 1 and 2 are the old ways to write associations and limits.
    if (is_one_of(flag, "associations wckeys all 1 2")) {
      restricts = true;
    } else if (!is_one_of(flag, "limits qos safe tres nojobs nosteps")) {
      return fail("unknown flag {}", flag);
    }
    if (!is_one_of(flag, "nojobs nosteps")) draft.cluster.enforcement.qos = true;
    if (!is_one_of(flag, "qos")) ignored.emplace_back(flag);
  }
  if (!restricts) return verdict_on_flags(ignored);
  return Verdict{KeySupport::kUnsupported, "users without an association could submit jobs", true};
}

Result<Verdict> read_partition_enforcement(Draft& draft, std::string_view value) {
  return into<&ClusterConfig::enforces_partition_limits>(
      draft, is_one_of(value, "all any") ? "yes" : value);
}

Result<Verdict> read_array_size(Draft& draft, std::string_view value) {
  BH_TRY(parse_value(value, draft.cluster.max_array_size));
  if (draft.cluster.max_array_size > kLargestIndex + 1)
    return fail("the most is {}", kLargestIndex + 1);
  return Verdict{};
}

Result<Verdict> read_licenses(Draft& draft, std::string_view value) {
  draft.cluster.licenses.clear();
  for (const std::string_view entry : split(value, ',')) {
    const size_t mark = entry.find_first_of(":*");
    const auto count = mark == entry.npos ? 1 : parse_number<uint32_t>(entry.substr(mark + 1));
    if (mark == 0 || entry.empty() || !count) return fail("expected NAME or NAME:COUNT");
    draft.cluster.licenses.push_back({.name = std::string(entry.substr(0, mark)), .count = *count});
  }
  return Verdict{};
}

// A size per CPU and its twin per node exclude one another. To Slurm, 0 means "not set".
template <auto Member, auto Twin>
Result<Verdict> read_memory(Draft& draft, std::string_view value) {
  MemoryPolicy& policy =
      draft.scope == KeyScope::kPartition ? draft.partition.partition.memory : draft.cluster.memory;
  uint64_t megabytes = 0;
  if (!is_unlimited(value)) BH_TRY(parse_value(value, megabytes));
  policy.*Member = megabytes == 0 ? std::nullopt : std::optional(megabytes);
  if (megabytes != 0) (policy.*Twin).reset();
  return Verdict{};
}

constexpr uint32_t kLargestFirstJobId = 0x03FFFFFF;  // Slurm's

constexpr KeyRow kClusterKeys[] = {
    {"ClusterName", read_cluster_name},
    {"SelectType", read_select_type},
    {"SelectTypeParameters", read_select_parameters},
    {"SchedulerParameters DependencyParameters", read_dependency_flags},
    {"JobAcctGatherParams", read_gather_flags},
    {"MemLimitEnforce", into<&Draft::over_memory_kill>},
    {"AccountingStorageEnforce", read_enforcement},
    {"EnforcePartLimits", read_partition_enforcement},
    {"JobRequeue", into<&ClusterConfig::requeue_by_default>},
    {"KillOnBadExit", into<&ClusterConfig::kill_on_bad_exit>},
    {"FirstJobId", count_into<&ClusterConfig::first_job_id, kLargestFirstJobId>},
    {"MaxJobCount", count_into<&ClusterConfig::max_job_count>},
    {"MaxArraySize", read_array_size},
    {"MinJobAge", into<&ClusterConfig::min_job_age_seconds>},
    {"Licenses", read_licenses},
    {"GresTypes", into<&ClusterConfig::gres_types>},
};

constexpr KeyRow kMemoryKeys[] = {
    {"DefMemPerCPU DefMemPerTask",
     read_memory<&MemoryPolicy::default_per_cpu_mb, &MemoryPolicy::default_per_node_mb>},
    {"DefMemPerNode",
     read_memory<&MemoryPolicy::default_per_node_mb, &MemoryPolicy::default_per_cpu_mb>},
    {"MaxMemPerCPU MaxMemPerTask",
     read_memory<&MemoryPolicy::max_per_cpu_mb, &MemoryPolicy::max_per_node_mb>},
    {"MaxMemPerNode", read_memory<&MemoryPolicy::max_per_node_mb, &MemoryPolicy::max_per_cpu_mb>},
    unsupported("DefMemPerGPU DefCpuPerGPU", "defaults do not follow the number of GPUs", "0"),
};

}  // namespace

std::span<const KeyRow> cluster_keys() { return kClusterKeys; }
std::span<const KeyRow> memory_keys() { return kMemoryKeys; }

}  // namespace bulkhead
