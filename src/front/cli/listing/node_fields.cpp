#include "api/views/cells.h"
#include "api/views/site.h"
#include "base/hostlist.h"
#include "base/version.h"
#include "front/cli/listing/fields.h"

namespace bulkhead::front::inline cli {
namespace {

api::Cell tally_cell(const api::UseTally& tally) {
  return {format("{}/{}/{}/{}", tally.allocated, tally.idle, tally.other(), tally.total),
          static_cast<int64_t>(tally.total)};
}

template <auto amount>
api::Cell least(const api::NodeRow& row) {
  const api::Extent extent = api::spec_extent<amount>(row);
  api::Cell cell = extent.least;
  if (extent.most != extent.least) cell.text += '+';
  return cell;
}

// "0.80" or "0.80-1.25"
api::Cell reading(const std::optional<api::Extent>& extent, bool in_hundredths) {
  if (!extent) return "N/A";
  const auto text_of = [&](uint64_t amount) {
    return in_hundredths ? format("{}.{:02}", amount / 100, amount % 100) : std::to_string(amount);
  };
  std::string text = text_of(extent->least);
  if (extent->most != extent->least) text += '-' + text_of(extent->most);
  return {std::move(text), static_cast<int64_t>(extent->least)};
}

api::Cell layout(const api::NodeRow& row) {
  return format("{}:{}:{}", least<&NodeSpec::sockets>(row).text,
                least<&NodeSpec::cores_per_socket>(row).text,
                least<&NodeSpec::threads_per_core>(row).text);
}

api::Cell host_list(const api::NodeRow& row) {
  if (row.nodes.empty()) return {};
  std::vector<std::string> names;
  for (const api::ListedNode* node : row.nodes) names.push_back(node->spec.name);
  return {fold_hostlist(names), row.nodes.front() - row.cluster->listed.data()};
}

api::Cell reason_user(const api::ListedNode& node, bool with_id) {
  if (node.record.reason.empty()) return "Unknown";
  const UserId uid = node.record.reason_uid;
  return with_id ? format("{}({})", api::cached_user_name(uid), uid) : api::cached_user_name(uid);
}

api::Cell default_time(const api::NodeRow& row) {
  const auto minutes = row.partition->default_minutes;
  return minutes ? api::short_limit_cell(*minutes, "infinite") : "n/a";
}

api::Cell job_size(const api::NodeRow& row) {
  const uint32_t fewest = std::max(1U, row.partition->min_nodes);
  const auto most = row.partition->max_nodes;
  if (most == fewest) return fewest;
  return format("{}-{}", fewest, most ? std::to_string(*most) : "infinite");
}

api::Cell port(const api::NodeRow& row) {
  if (!row.nodes.empty() && row.nodes.front()->spec.port != 0) return row.nodes.front()->spec.port;
  return api::text_or(std::string(api::setting(*row.cluster, "SlurmdPort")), "N/A");
}

// For what all nodes of a line have in common, as an expression of the first, `n`.
#define BH_OF_NODE(...)                          \
  [](const api::NodeRow& r) -> api::Cell {       \
    if (r.nodes.empty()) return "n/a";           \
    const api::ListedNode& n = *r.nodes.front(); \
    return __VA_ARGS__;                          \
  }

constexpr Field<api::NodeRow> kFields[] = {
    {'a', "Available", "AVAIL",
     BH_CELL(to_lower(api::partition_state_name(r.partition->state).substr(0, 5)))},
    {'b', "features_act", "ACTIVE_FEATURES", BH_OF_NODE(api::text_or(join(n.spec.features, ",")))},
    {'c', "CPUs", "CPUS", least<&NodeSpec::cpus>},
    {'d', "Disk", "TMP_DISK", least<&NodeSpec::tmp_disk_mb>},
    {'e', "FreeMem", "FREE_MEM", BH_CELL(reading(api::free_memory_extent(r), false))},
    {'f', "Features", "AVAIL_FEATURES", BH_OF_NODE(api::text_or(join(n.spec.features, ",")))},
    {'g', "Groups", "GROUPS", BH_CELL(api::text_or(join(r.partition->allowed_groups, ","), "all"))},
    {'h', "OverSubscribe", "OVERSUBSCRIBE", BH_CELL(api::oversubscription_text(*r.partition))},
    {'i', "Reservation", "RESERVATION", BH_OF_NODE(n.reservation)},
    {'l', "Time", "TIMELIMIT",
     BH_CELL(api::short_limit_cell(r.partition->max_minutes, "infinite"))},
    {'m', "Memory", "MEMORY", least<&NodeSpec::memory_mb>},
    {'n', "NodeHost", "HOSTNAMES", BH_OF_NODE(host_of(n.spec))},
    {'o', "NodeAddr", "NODE_ADDR", BH_OF_NODE(address_of(n.spec))},
    {'p', "PriorityTier", "PRIO_TIER", BH_CELL(r.partition->priority_tier)},
    {'r', "Root", "ROOT", BH_CELL(r.partition->root_only ? "yes" : "no")},
    {'s', "Size", "JOB_SIZE", job_size},
    {'t', "StateCompact", "STATE", BH_OF_NODE(api::node_state(n, true))},
    {'u', "User", "USER", BH_OF_NODE(reason_user(n, false))},
    {'v', "Version", "VERSION", BH_CELL(kSlurmVersion)},
    {'w', "Weight", "WEIGHT", least<&NodeSpec::weight>},
    {'z', "SocketCoreThread", "S:C:T", layout},
    {'A', "NodeAI", "NODES(A/I)",
     BH_CELL(format("{}/{}", api::tally_nodes(r).allocated, api::tally_nodes(r).idle))},
    {'B', "MaxCPUsPerNode", "MAX_CPUS_PER_NODE",
     BH_CELL(api::count_or(r.partition->max_cpus_per_node, "UNLIMITED"))},
    {'C', "CPUsState", "CPUS(A/I/O/T)", BH_CELL(tally_cell(api::tally_cpus(r)))},
    {'D', "Nodes", "NODES", BH_CELL(r.nodes.size())},
    {'E', "Reason", "REASON", BH_OF_NODE(api::text_or(api::node_reason(n), "none"))},
    {'F', "NodeAIOT", "NODES(A/I/O/T)", BH_CELL(tally_cell(api::tally_nodes(r)))},
    {'G', "Gres", "GRES", BH_OF_NODE(api::text_or(api::gres_offered(n)))},
    {'H', "TimeStamp", "TIMESTAMP", BH_OF_NODE(api::time_cell(n.record.reason_time, "Unknown"))},
    {'I', "PriorityJobFactor", "PRIO_JOB_FACTOR", BH_CELL(r.partition->job_factor)},
    {'L', "DefaultTime", "DEFAULTTIME", default_time},
    {'M', "PreemptMode", "PREEMPT_MODE", BH_CELL(api::preempt_mode_text(*r.cluster, *r.partition))},
    {'N', "NodeList", "NODELIST", host_list},
    {'O', "CPUsLoad", "CPU_LOAD", BH_CELL(reading(api::load_extent(r), true))},
    {'P', "Partition", "PARTITION",
     BH_CELL(r.partition->name + (r.partition->is_default ? "*" : ""))},
    {'R', "PartitionName", "PARTITION", BH_CELL(r.partition->name)},
    {'S', "AllocNodes", "ALLOCNODES",
     BH_CELL(api::text_or(join(r.partition->submit_hosts, ","), "all"))},
    {'T', "StateLong", "STATE", BH_OF_NODE(api::node_state(n, false))},
    {'U', "UserLong", "USER", BH_OF_NODE(reason_user(n, true))},
    {'V', "Cluster", "CLUSTER", BH_CELL(r.cluster->name)},
    {'X', "Sockets", "SOCKETS", least<&NodeSpec::sockets>},
    {'Y', "Cores", "CORES", least<&NodeSpec::cores_per_socket>},
    {'Z', "Threads", "THREADS", least<&NodeSpec::threads_per_core>},
    {0, "AllocMem", "ALLOCMEM", BH_OF_NODE(n.allocated_memory_mb)},
    {0, "Comment", "COMMENT", BH_OF_NODE(api::text_or(n.record.comment))},
    {0, "Extra", "EXTRA", BH_ALWAYS("(null)", kNoSuchFeature)},
    {0, "GresUsed", "GRES_USED", BH_OF_NODE(api::text_or(api::gres_in_use(n)))},
    {0, "Port", "PORT", port},
    {0, "State", "STATE", BH_OF_NODE(api::node_state(n, false))},
    {0, "StateComplete", "STATECOMPLETE",
     BH_OF_NODE(to_lower(join(api::node_state_words(n), "+")))},
    // The sort key for the order of the configuration.
    {0, "#P", "PARTITION", BH_CELL(r.partition - r.cluster->partitions.data())},
};

}  // namespace

Fields<api::NodeRow> node_fields() { return kFields; }

bool parts_nodes(const Field<api::NodeRow>& field, bool exact) {
  constexpr std::string_view kTotals = "ACDFN";
  constexpr std::string_view kAmounts = "cdemwzOXYZ";
  if (kTotals.find(field.letter) != std::string_view::npos) return false;
  return exact || kAmounts.find(field.letter) == std::string_view::npos;
}

}  // namespace bulkhead::front::inline cli
