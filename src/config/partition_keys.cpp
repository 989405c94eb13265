// The keys of PartitionName lines, apart from those on memory, which the cluster has too.
#include "base/units.h"
#include "config/keys.h"

namespace bulkhead {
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

Result<Verdict> read_groups(Draft& draft, std::string_view value) {
  return into<&Partition::allowed_groups>(draft, is_one_of(value, "all") ? "" : value);
}

Result<Verdict> read_oversubscription(Draft& draft, std::string_view value) {
  draft.partition.partition.exclusive = is_one_of(value, "exclusive");
  if (is_one_of(value, "exclusive no yes:1 force:1")) return Verdict{};
  if (!is_one_of(value.substr(0, value.find(':')), "yes force")) {
    return fail("expected NO, EXCLUSIVE, YES or FORCE");
  }
  return Verdict{KeySupport::kUnsupported, "a CPU goes to one job at a time"};
}

Result<Verdict> read_exclusive(Draft& draft, std::string_view value) {
  if (!is_one_of(value, "no node user topo")) return fail("expected NO, NODE, USER or TOPO");
  if (is_one_of(value, "user"))
    return Verdict{KeySupport::kUnsupported, "users would share nodes", true};
  if (is_one_of(value, "node topo")) draft.partition.partition.exclusive = true;
  if (is_one_of(value, "topo"))
    return Verdict{KeySupport::kUnsupported, "placement ignores the network"};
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
    {"PriorityTier Priority", into<&Partition::priority_tier>},
    {"AllowGroups", read_groups},
    {"OverSubscribe Shared", read_oversubscription},
    {"Exclusive", read_exclusive},
    {"HostIPC", into<&Partition::host_ipc>},
    restricting("AllowAccounts", "any account could use the partition", "all"),
    restricting("DenyAccounts", "any account could use the partition"),
    restricting("AllowQos", "any QOS could use the partition", "all"),
    restricting("DenyQos", "any QOS could use the partition"),
    restricting("AllocNodes", "jobs could be submitted from any host", "all"),
    restricting("ReqResv", "jobs could run without a reservation", "no"),
    restricting("ExclusiveUser", "users would share nodes", "no"),
    restricting("DisableRootJobs", "root could submit jobs", "no"),
    unsupported("QOS", "there are no QOS limits"),
    unsupported("MaxCPUsPerNode MaxCPUsPerSocket", "jobs may use all CPUs of a node",
                "unlimited infinite"),
    unsupported("PriorityJobFactor", "there is no multifactor priority", "1"),
    unsupported("TRESBillingWeights", "use is not billed"),
    unsupported("PreemptMode GraceTime PreemptExemptTime", "jobs are never preempted", "off 0"),
    unsupported("OverTimeLimit", "jobs end at their time limit", "0"),
    unsupported("Alternate", "jobs are not moved to another partition"),
    unsupported("SelectTypeParameters", "only the cluster's setting applies"),
    unsupported("LLN", "nodes are chosen by weight, not by load", "no"),
    unsupported("CpuBind", "tasks are not bound to single CPUs", "none"),
    unsupported("ExclusiveTopo Topology", "placement ignores the network", "no"),
    unsupported("PowerDownOnIdle ResumeTimeout SuspendTime SuspendTimeout",
                "nodes are not powered up or down", "no infinite -1"),
};

}  // namespace

std::span<const KeyRow> partition_keys() { return kPartitionKeys; }

}  // namespace bulkhead
