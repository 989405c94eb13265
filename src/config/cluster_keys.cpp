// The keys of slurm.conf that shape the cluster as a whole.
#include "base/scanning.h"
#include "base/text.h"
#include "config/keys.h"
#include "model/index_set.h"

namespace bulkhead::inline config {
namespace {

Result<Verdict> read_cluster_name(Draft& draft, std::string_view value) {
  if (value.empty()) return fail("expected a name");
  draft.cluster.name = to_lower(value);
  return Verdict{};
}

Result<Verdict> read_select_type(Draft& draft, std::string_view value) {
  take_prefix(value, "select/");
  draft.whole_nodes = is_one_of(value, "linear");
  if (draft.whole_nodes || is_one_of(value, "cons_tres cons_res")) return Verdict{};
  return Verdict{KeySupport::kUnsupported, "nodes are shared out as by select/cons_tres"};
}

constexpr auto kMemory = &Draft::selects_memory;
constexpr auto kCores = &ClusterConfig::whole_cores;
constexpr auto kSockets = &ClusterConfig::whole_sockets;

constexpr KeyRow kSelectFlags[] = {
    {"CR_CPU", set_to<false, kCores, kSockets>},
    {"CR_Core", set_to<true, kCores>},
    {"CR_Socket", set_to<true, kCores, kSockets>},
    {"CR_Memory CR_CPU_Memory", set_to<true, kMemory>},
    {"CR_Core_Memory", set_to<true, kMemory, kCores>},
    {"CR_Socket_Memory", set_to<true, kMemory, kCores, kSockets>},
    {"CR_ONE_TASK_PER_CORE", set_to<true, &ClusterConfig::one_task_per_core>},
    {"CR_LLN", set_to<true, &ClusterConfig::least_loaded_first>},
    {"CR_Pack_Nodes", set_to<true, &ClusterConfig::packs_nodes>},
    {"CR_CORE_DEFAULT_DIST_BLOCK", set_to<true, &BindingPolicy::fills_sockets>},
    {"ENFORCE_BINDING_GRES", set_to<true, &BindingPolicy::stays_near_gpus>},
};

Result<Verdict> read_select_parameters(Draft& draft, std::string_view value) {
  ClusterConfig& cluster = draft.cluster;
  draft.selects_memory = value.empty() ? std::nullopt : std::optional(false);
  cluster.whole_cores = cluster.whole_sockets = cluster.one_task_per_core = false;
  cluster.least_loaded_first = cluster.packs_nodes = false;
  cluster.binding.fills_sockets = cluster.binding.stays_near_gpus = false;
  return read_flags(draft, value, kSelectFlags);
}

constexpr KeyRow kGatherFlags[] = {{"OverMemoryKill", set_to<true, &Draft::over_memory_kill>}};

template <auto Member>
Result<Verdict> read_exit_codes(Draft& draft, std::string_view value) {
  const auto codes = value.empty() ? IndexSet() : IndexSet::parse(value);
  if (!codes || (!codes->empty() && codes->back() > UINT8_MAX)) {
    return fail("expected exit codes up to 255, such as 1-9,18");
  }
  draft.cluster.*Member = codes->values();
  return Verdict{};
}

Result<Verdict> read_partition_enforcement(Draft& draft, std::string_view value) {
  draft.cluster.enforces_limits_of_every_partition = is_one_of(value, "all");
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

MemoryPolicy& memory_policy_of(Draft& draft) {
  return draft.scope == KeyScope::kPartition ? draft.partition.partition.memory
                                             : draft.cluster.memory;
}

template <auto Member>
Result<Verdict> read_gpu_default(Draft& draft, std::string_view value) {
  BH_TRY(parse_value(is_unlimited(value) ? "0" : value, memory_policy_of(draft).*Member));
  if (memory_policy_of(draft).*Member > INT32_MAX) return fail("the most is {}", INT32_MAX);
  return Verdict{};
}

// A size per CPU and its twin per node exclude one another. To Slurm, 0 means "not set".
template <auto Member, auto Twin>
Result<Verdict> read_memory(Draft& draft, std::string_view value) {
  MemoryPolicy& policy = memory_policy_of(draft);
  uint64_t megabytes = 0;
  if (!is_unlimited(value)) BH_TRY(parse_value(value, megabytes));
  policy.*Member = megabytes == 0 ? std::nullopt : std::optional(megabytes);
  if (megabytes != 0) (policy.*Twin).reset();
  return Verdict{};
}

Result<Verdict> read_default_memory_per_node(Draft& draft, std::string_view value) {
  if (draft.scope != KeyScope::kPartition) {
    draft.forgoes_default_memory = is_one_of(value, "none");
    if (draft.forgoes_default_memory) value = "0";
  }
  return read_memory<&MemoryPolicy::default_per_node_mb, &MemoryPolicy::default_per_cpu_mb>(draft,
                                                                                            value);
}

constexpr uint32_t kLargestFirstJobId = 0x03FFFFFF;  // Slurm's

constexpr KeyRow kClusterKeys[] = {
    {"ClusterName", read_cluster_name},
    {"SelectType", read_select_type},
    {"SelectTypeParameters", read_select_parameters},

    {"JobAcctGatherParams", flags_of<kGatherFlags>},
    {"MemLimitEnforce", into<&Draft::over_memory_kill>},
    {"RequeueExit", read_exit_codes<&ClusterConfig::requeue_exit_codes>},
    {"RequeueExitHold", read_exit_codes<&ClusterConfig::requeue_hold_exit_codes>},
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
    {"DefMemPerNode", read_default_memory_per_node},
    {"MaxMemPerCPU MaxMemPerTask",
     read_memory<&MemoryPolicy::max_per_cpu_mb, &MemoryPolicy::max_per_node_mb>},
    {"MaxMemPerNode", read_memory<&MemoryPolicy::max_per_node_mb, &MemoryPolicy::max_per_cpu_mb>},
    {"DefMemPerGPU", read_gpu_default<&MemoryPolicy::default_per_gpu_mb>},
    {"DefCpuPerGPU", read_gpu_default<&MemoryPolicy::default_cpus_per_gpu>},
};

}  // namespace

std::span<const KeyRow> cluster_keys() { return kClusterKeys; }
std::span<const KeyRow> memory_keys() { return kMemoryKeys; }

}  // namespace bulkhead::inline config
