// The keys of PartitionName lines, apart from those on memory, which the cluster has too.
#include "base/hostlist.h"
#include "base/text.h"
#include "base/units.h"
#include "config/binding_keys.h"
#include "config/keys.h"

namespace bulkhead::inline config {
namespace {

template <auto Member>
Result<Verdict> minutes_into(Draft& draft, std::string_view value) {
  const auto minutes = parse_minutes(value);
  if (!minutes) return fail("expected minutes, [DAYS-]HH:MM:SS or UNLIMITED");
  owner(draft, Member).*Member = *minutes == kInfiniteMinutes ? kNoTimeLimit : *minutes;
  return Verdict{};
}

Result<Verdict> read_default_time(Draft& draft, std::string_view value) {
  if (!is_one_of(value, "none")) return minutes_into<&Partition::default_minutes>(draft, value);
  draft.partition.partition.default_minutes.reset();
  return Verdict{};
}

Result<Verdict> read_max_nodes(Draft& draft, std::string_view value) {
  if (!is_unlimited(value)) return into<&Partition::max_nodes>(draft, value);
  draft.partition.partition.max_nodes.reset();
  return Verdict{};
}

Result<Verdict> read_state(Draft& draft, std::string_view value) {
  constexpr std::pair<std::string_view, PartitionState> kStates[] = {
      {"up", PartitionState::kUp},
      {"down", PartitionState::kDown},
      {"drain", PartitionState::kDrain},
      {"inactive", PartitionState::kInactive},
  };
  for (const auto& [name, state] : kStates) {
    if (!is_one_of(value, name)) continue;
    draft.partition.partition.state = state;
    return Verdict{};
  }
  return fail("expected UP, DOWN, DRAIN or INACTIVE");
}

// A list of those who are let in, where ALL is the same as no list.
template <auto Member>
Result<Verdict> allowed_into(Draft& draft, std::string_view value) {
  return into<Member>(draft, is_one_of(value, "all") ? "" : value);
}

// The names of accounts and QOS are kept in lower case.
template <KeyReader Read>
Result<Verdict> in_lower_case(Draft& draft, std::string_view value) {
  return Read(draft, to_lower(value));
}

Result<Verdict> read_submit_hosts(Draft& draft, std::string_view value) {
  BH_LET(draft.partition.partition.submit_hosts,
         expand_hostlist(is_one_of(value, "all") ? "" : value));
  return Verdict{};
}

Result<Verdict> read_oversubscription(Draft& draft, std::string_view value) {
  constexpr uint16_t kUsualJobsPerCpu = 4;
  Partition& partition = draft.partition.partition;
  const std::string_view mode = value.substr(0, value.find(':'));
  partition.exclusive = is_one_of(value, "exclusive");
  partition.forces_oversubscription = is_one_of(mode, "force");
  partition.jobs_per_cpu = 1;
  if (is_one_of(value, "exclusive no")) return Verdict{};
  const auto count =
      mode == value ? kUsualJobsPerCpu : parse_number<uint16_t>(value.substr(mode.size() + 1));
  if (!is_one_of(mode, "yes force") || !count || *count == 0) {
    return fail("expected NO, EXCLUSIVE, YES[:COUNT] or FORCE[:COUNT]");
  }
  partition.jobs_per_cpu = *count;
  return Verdict{};
}

Result<Verdict> read_exclusive(Draft& draft, std::string_view value) {
  if (!is_one_of(value, "no none node user topo")) return fail("expected NO, NODE, USER or TOPO");
  draft.partition.partition.exclusive_to_user = is_one_of(value, "user");
  if (is_one_of(value, "node topo")) draft.partition.partition.exclusive = true;
  if (is_one_of(value, "no none")) draft.partition.partition.exclusive = false;
  if (is_one_of(value, "topo"))
    return Verdict{KeySupport::kUnsupported, "placement ignores the network"};
  return Verdict{};
}

template <auto Member>
Result<Verdict> max_cpus_into(Draft& draft, std::string_view value) {
  return into<Member>(draft, is_unlimited(value) ? "0" : value);
}

Result<Verdict> read_billing_weights(Draft& draft, std::string_view value) {
  draft.partition.partition.billing_text = value;
  return weights_into<&Partition::billing_weights>(draft, value);
}

Result<Verdict> read_own_preempt_mode(Draft& draft, std::string_view value) {
  std::optional<PreemptMode>& mode = draft.partition.partition.preempt_mode;
  if (!is_one_of(value, "cluster")) return read_preempt_mode(value, mode.emplace());
  mode.reset();
  return Verdict{};
}

constexpr KeyRow kPartitionKeys[] = {
    {"PartitionName", into<&Partition::name>},
    {"Nodes", into<&PartitionLine::members>},
    {"Default", into<&Partition::is_default>},
    {"Hidden", into<&Partition::hidden>},
    {"RootOnly", into<&Partition::root_only>},
    {"State", read_state},
    {"MaxTime", minutes_into<&Partition::max_minutes>},
    {"DefaultTime", read_default_time},
    {"MinNodes", into<&Partition::min_nodes>},
    {"MaxNodes", read_max_nodes},
    // The old key, from before tier and factor were told apart.
    {"Priority", into<&Partition::priority_tier, &Partition::job_factor>},
    {"PriorityTier", into<&Partition::priority_tier>},
    {"PriorityJobFactor", into<&Partition::job_factor>},
    {"OverSubscribe Shared", read_oversubscription},
    {"Exclusive", read_exclusive},
    {"HostIPC", into<&Partition::host_ipc>},
    {"AllowGroups", allowed_into<&Partition::allowed_groups>},
    {"AllowAccounts", in_lower_case<allowed_into<&Partition::allowed_accounts>>},
    {"DenyAccounts", in_lower_case<into<&Partition::denied_accounts>>},
    {"AllowQos", in_lower_case<allowed_into<&Partition::allowed_qos>>},
    {"DenyQos", in_lower_case<into<&Partition::denied_qos>>},
    {"QOS", in_lower_case<into<&Partition::qos>>},
    {"AllocNodes", read_submit_hosts},
    {"ReqResv", into<&Partition::requires_reservation>},
    {"ExclusiveUser", into<&Partition::exclusive_to_user>},
    {"DisableRootJobs", into<&PartitionLine::refuses_root>},
    {"LLN", into<&Partition::least_loaded_first>},
    {"MaxCPUsPerNode", max_cpus_into<&Partition::max_cpus_per_node>},
    {"TRESBillingWeights", read_billing_weights},
    {"PreemptMode", read_own_preempt_mode},
    {"GraceTime", into<&Partition::grace_seconds>},
    {"MaxCPUsPerSocket", max_cpus_into<&Partition::max_cpus_per_socket>},
    {"OverTimeLimit", over_minutes_into<&Partition::over_minutes>},
    unsupported("PreemptExemptTime", "only the cluster's setting applies"),
    unsupported("Alternate", "jobs are not moved to another partition"),
    unsupported("SelectTypeParameters", "only the cluster's setting applies"),

    {"CpuBind", cpu_binding_into<&Partition::cpu_binding>},
    unsupported("ExclusiveTopo Topology", "placement ignores the network", "no"),
    unsupported("PowerDownOnIdle ResumeTimeout SuspendTime SuspendTimeout",
                "nodes are not powered up or down", "no infinite none -1"),
};

}  // namespace

std::span<const KeyRow> partition_keys() { return kPartitionKeys; }

}  // namespace bulkhead::inline config
