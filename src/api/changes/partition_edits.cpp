#include "api/changes/edits.h"
#include "api/views/site.h"
#include "base/scanning.h"
#include "model/tres.h"

namespace bulkhead::api::inline changes {
namespace {

template <class Enum, size_t count>
bool assign_named(Enum& target, const KeyAssignment& assignment,
                  const EnumWord<Enum> (&names)[count]) {
  for (const auto& [value, name] : names) {
    target = value;
    if (abbreviates(assignment.value, name, 2)) return true;
  }
  return false;
}

// "ALL" is stored as an empty list.
bool assign_allowed(std::vector<std::string>& names, const KeyAssignment& assignment) {
  if (!equals_ignoring_case(assignment.value, "ALL")) return assign(names, assignment);
  names.clear();
  return assignment.sign == 0;
}

bool assign_limit(std::optional<uint32_t>& limit, const KeyAssignment& assignment) {
  limit.reset();
  return is_unlimited(assignment) || assign(limit.emplace(), assignment);
}

// A partition has a figure either for each CPU or for each node.
bool assign_memory(std::optional<uint64_t>& figure, std::optional<uint64_t>& other,
                   const KeyAssignment& assignment) {
  figure.reset();
  other.reset();
  return is_unlimited(assignment) || assign_megabytes(figure.emplace(), assignment);
}

bool set_default_time(Partition& partition, const KeyAssignment& assignment) {
  partition.default_minutes.reset();
  return equals_ignoring_case(assignment.value, "NONE") ||
         assign_minutes(partition.default_minutes.emplace(), assignment);
}

bool assign_cpu_limit(uint32_t& most, const KeyAssignment& assignment) {
  most = 0;
  return is_unlimited(assignment) || assign(most, assignment);
}

bool set_over_time(Partition& partition, const KeyAssignment& assignment) {
  partition.over_minutes.reset();
  if (equals_ignoring_case(assignment.value, "NONE")) return true;
  uint32_t& minutes = partition.over_minutes.emplace(kNoTimeLimit);
  return is_unlimited(assignment) || assign(minutes, assignment);
}

// NO, EXCLUSIVE, YES[:N] or FORCE[:N]
bool set_sharing(Partition& partition, const KeyAssignment& assignment) {
  constexpr uint32_t kDefaultJobs = 4;
  const size_t colon = assignment.value.find(':');
  const std::string mode = to_upper(assignment.value.substr(0, colon));
  partition.exclusive = mode == "EXCLUSIVE";
  partition.forces_oversubscription = mode == "FORCE";
  partition.jobs_per_cpu = 1;
  if (mode != "YES" && mode != "FORCE")
    return colon == std::string::npos && (partition.exclusive || mode == "NO");
  partition.jobs_per_cpu =
      colon == std::string::npos
          ? kDefaultJobs
          : parse_number<uint32_t>(assignment.value.substr(colon + 1)).value_or(0);
  return partition.jobs_per_cpu != 0;
}

bool set_billing(Partition& partition, const KeyAssignment& assignment) {
  auto list = parse_tres_weights(assignment.value);
  if (!list) return false;
  partition.billing_text = assignment.value;
  partition.billing_weights = std::move(list->weights);
  return assignment.sign == 0;
}

bool set_submit_hosts(Partition& partition, const KeyAssignment& assignment) {
  return (equals_ignoring_case(assignment.value, "ALL") ? assign_allowed : assign_hosts)(
      partition.submit_hosts, assignment);
}

// "DefCpuPerGPU=4,DefMemPerGPU=2000". What it does not name is unset.
bool set_job_defaults(Partition& partition, const KeyAssignment& assignment) {
  MemoryPolicy& policy = partition.memory;
  policy.default_cpus_per_gpu = policy.default_per_gpu_mb = 0;
  for (std::string_view rest = assignment.value; !rest.empty();) {
    std::string_view item = take_piece(rest, ",");
    const std::string name = to_lower(take_piece(item, "="));
    const auto count = parse_number<int32_t>(item);
    if (!count || *count < 0 || (name != "defcpupergpu" && name != "defmempergpu")) return false;
    if (name == "defcpupergpu") policy.default_cpus_per_gpu = *count;
    if (name == "defmempergpu") policy.default_per_gpu_mb = *count;
  }
  return assignment.sign == 0;
}

constexpr Key<Partition> kKeys[] = {
    {"AllocNodes", 6, set_submit_hosts},
    {"AllowAccounts", 6, BH_SET(assign_allowed(d.allowed_accounts, in_lower_case(a)))},
    {"AllowGroups", 6, BH_SET(assign_allowed(d.allowed_groups, a))},
    {"AllowQOS", 6, BH_SET(assign_allowed(d.allowed_qos, in_lower_case(a)))},
    {"Default", 7, BH_SET(assign(d.is_default, a))},
    {"DefaultTime", 8, set_default_time},
    {"DefMemPerCPU", 10,
     BH_SET(assign_memory(d.memory.default_per_cpu_mb, d.memory.default_per_node_mb, a))},
    {"DefMemPerNode", 10,
     BH_SET(assign_memory(d.memory.default_per_node_mb, d.memory.default_per_cpu_mb, a))},
    {"DenyAccounts", 5, BH_SET(assign(d.denied_accounts, in_lower_case(a)))},
    {"DenyQOS", 5, BH_SET(assign(d.denied_qos, in_lower_case(a)))},
    {"DisableRootJobs", 2, BH_SET(assign(d.refuses_root, a))},
    {"ExclusiveUser", 1, BH_SET(assign(d.exclusive_to_user, a))},
    {"GraceTime", 5, BH_SET(assign(d.grace_seconds, a))},
    {"Hidden", 1, BH_SET(assign(d.hidden, a))},
    {"JobDefaults", 4, set_job_defaults},
    {"LLN", 1, BH_SET(assign(d.least_loaded_first, a))},
    {"MaxCPUsPerNode", 4, BH_SET(assign_cpu_limit(d.max_cpus_per_node, a))},
    {"MaxCPUsPerSocket", 11, BH_SET(assign_cpu_limit(d.max_cpus_per_socket, a))},
    {"MaxMemPerCPU", 10,
     BH_SET(assign_memory(d.memory.max_per_cpu_mb, d.memory.max_per_node_mb, a))},
    {"MaxMemPerNode", 10,
     BH_SET(assign_memory(d.memory.max_per_node_mb, d.memory.max_per_cpu_mb, a))},
    {"MaxNodes", 4, BH_SET(assign_limit(d.max_nodes, a))},
    {"MaxTime", 4, BH_SET(assign_minutes(d.max_minutes, a))},
    {"MinNodes", 2, BH_SET(assign(d.min_nodes, a))},
    {"Nodes", 1, BH_SET(assign_hosts(d.nodes, a))},
    {"OverSubscribe", 5, set_sharing},
    {"OverTimeLimit", 5, set_over_time},
    {"PreemptMode", 3, BH_SET(assign_named(d.preempt_mode.emplace(), a, kPreemptModeNames))},
    {"Priority", 3, BH_SET(assign(d.priority_tier, a) && assign(d.job_factor, a))},
    {"PriorityJobFactor", 9, BH_SET(assign(d.job_factor, a))},
    {"PriorityTier", 9, BH_SET(assign(d.priority_tier, a))},
    {"QOS", 1, BH_SET(assign(d.qos, in_lower_case(a)))},
    {"ReqResv", 2, BH_SET(assign(d.requires_reservation, a))},
    {"RootOnly", 2, BH_SET(assign(d.root_only, a))},
    {"Shared", 2, set_sharing},
    {"State", 2, BH_SET(assign_named(d.state, a, kPartitionStateNames))},
    {"TRESBillingWeights", 1, set_billing},
};

}  // namespace

std::vector<std::string_view> partition_edit_keys() { return key_names(kKeys); }

Result<Partition> edited_partition(Partition partition, const Assignments& assignments) {
  BH_TRY(apply_keys(kKeys, assignments, partition));
  return partition;
}

}  // namespace bulkhead::api::inline changes
