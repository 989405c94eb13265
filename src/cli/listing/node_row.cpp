#include "cli/listing/node_row.h"

#include "base/hostlist.h"

namespace bulkhead {
namespace {

// In the order in which sinfo sorts them.
enum class NodeUse : uint8_t { kDown, kIdle, kAllocated, kMixed, kDrained, kDraining };

struct UseNames {
  std::string_view name;
  std::string_view code;
};

constexpr UseNames kUseNames[] = {{"down", "down"}, {"idle", "idle"},     {"allocated", "alloc"},
                                  {"mixed", "mix"}, {"drained", "drain"}, {"draining", "drng"}};

constexpr std::string_view kForeignStates =
    "blocked cloud comp completing fail future futr maint npc perfctrs planned power_down "
    "powered_down powering_down powering_up reboot reboot_issued reboot_requested reserved resv "
    "unk unknown";

const UseNames& names_of(NodeUse use) { return kUseNames[static_cast<size_t>(use)]; }

NodeUse base_use(const NodeView& node) {
  if (node.allocated_cpus == 0) return node.responding ? NodeUse::kIdle : NodeUse::kDown;
  return node.allocated_cpus < node.spec.cpus ? NodeUse::kMixed : NodeUse::kAllocated;
}

NodeUse shown_use(const NodeView& node) {
  if (!node.record.drained) return base_use(node);
  return node.allocated_cpus == 0 ? NodeUse::kDrained : NodeUse::kDraining;
}

bool takes_jobs(const NodeView& node) { return node.responding && !node.record.drained; }

Cell state(const NodeRow& row, std::string_view UseNames::*form) {
  if (row.nodes.empty()) return "n/a";
  const NodeView& node = *row.nodes.front();
  const NodeUse use = shown_use(node);
  const int64_t rank = static_cast<int64_t>(use) + (node.responding ? 0 : std::ssize(kUseNames));
  return {format("{}{}", names_of(use).*form, node.responding ? "" : "*"), rank};
}

// Allocated, idle, other and total.
struct Tally {
  uint64_t allocated = 0;
  uint64_t idle = 0;
  uint64_t total = 0;

  Cell cell() const {
    return {format("{}/{}/{}/{}", allocated, idle, total - allocated - idle, total),
            static_cast<int64_t>(total)};
  }
};

Tally tally_cpus(const NodeRow& row) {
  Tally tally;
  for (const NodeView* node : row.nodes) {
    const uint32_t allocated = std::min(node->allocated_cpus, node->spec.cpus);
    tally.allocated += allocated;
    if (takes_jobs(*node)) tally.idle += node->spec.cpus - allocated;
    tally.total += node->spec.cpus;
  }
  return tally;
}

Tally tally_nodes(const NodeRow& row) {
  Tally tally{.total = row.nodes.size()};
  for (const NodeView* node : row.nodes) {
    if (node->allocated_cpus != 0) {
      ++tally.allocated;
    } else if (takes_jobs(*node)) {
      ++tally.idle;
    }
  }
  return tally;
}

template <auto amount>
Cell least(const NodeRow& row) {
  if (row.nodes.empty()) return 0;
  const auto [low, high] = std::minmax_element(
      row.nodes.begin(), row.nodes.end(),
      [](const NodeView* a, const NodeView* b) { return a->spec.*amount < b->spec.*amount; });
  Cell cell = (*low)->spec.*amount;
  if ((*high)->spec.*amount != (*low)->spec.*amount) cell.text += '+';
  return cell;
}

Cell layout(const NodeRow& row) {
  return format("{}:{}:{}", least<&NodeSpec::sockets>(row).text,
                least<&NodeSpec::cores_per_socket>(row).text,
                least<&NodeSpec::threads_per_core>(row).text);
}

Cell host_list(const NodeRow& row) {
  if (row.nodes.empty()) return {};
  std::vector<std::string> names;
  for (const NodeView* node : row.nodes) names.push_back(node->spec.name);
  return {fold_hostlist(names), row.nodes.front() - row.cluster->nodes.data()};
}

Cell gres_used(const NodeView& node) {
  std::vector<Counted> used = node.spec.gres;
  for (Counted& item : used) {
    item.count = 0;
    for (const Counted& held : node.allocated_gres) {
      if (held.name == item.name && held.type == item.type) item.count += held.count;
    }
  }
  return text_or(to_string(used));
}

Cell reason_user(const NodeView& node, bool with_id) {
  if (node.record.reason.empty()) return "Unknown";
  const UserId uid = node.record.reason_uid;
  return with_id ? format("{}({})", cached_user_name(uid), uid) : cached_user_name(uid);
}

Cell availability(const NodeRow& row) {
  constexpr std::string_view kNames[] = {"up", "down", "drain", "inact"};
  const auto index = static_cast<size_t>(row.partition->state);
  return index < std::size(kNames) ? kNames[index] : "unknown";
}

Cell default_time(const NodeRow& row) {
  const auto minutes = row.partition->default_minutes;
  return minutes ? short_limit_cell(*minutes, "infinite") : "n/a";
}

Cell job_size(const NodeRow& row) {
  const uint32_t fewest = std::max(1U, row.partition->min_nodes);
  const auto most = row.partition->max_nodes;
  if (most == fewest) return fewest;
  return format("{}-{}", fewest, most ? std::to_string(*most) : "infinite");
}

// For what all nodes of a line have in common, as an expression of the first, `n`.
#define BH_OF_NODE(...)                   \
  [](const NodeRow& r) -> Cell {          \
    if (r.nodes.empty()) return "n/a";    \
    const NodeView& n = *r.nodes.front(); \
    return __VA_ARGS__;                   \
  }

constexpr Field<NodeRow> kFields[] = {
    {'a', "Available", "AVAIL", availability},
    {'b', "features_act", "ACTIVE_FEATURES", BH_OF_NODE(text_or(join(n.spec.features, ",")))},
    {'c', "CPUs", "CPUS", least<&NodeSpec::cpus>},
    {'d', "Disk", "TMP_DISK", BH_CELL(0)},
    {'e', "FreeMem", "FREE_MEM", BH_CELL("N/A")},
    {'f', "Features", "AVAIL_FEATURES", BH_OF_NODE(text_or(join(n.spec.features, ",")))},
    {'g', "Groups", "GROUPS", BH_CELL(text_or(join(r.partition->allowed_groups, ","), "all"))},
    {'h', "OverSubscribe", "OVERSUBSCRIBE", BH_CELL(r.partition->exclusive ? "EXCLUSIVE" : "NO")},
    {'l', "Time", "TIMELIMIT", BH_CELL(short_limit_cell(r.partition->max_minutes, "infinite"))},
    {'m', "Memory", "MEMORY", least<&NodeSpec::memory_mb>},
    {'n', "NodeHost", "HOSTNAMES", BH_OF_NODE(n.spec.name)},
    {'o', "NodeAddr", "NODE_ADDR", BH_OF_NODE(n.spec.name)},
    {'p', "PriorityTier", "PRIO_TIER", BH_CELL(r.partition->priority_tier)},
    {'r', "Root", "ROOT", BH_CELL(r.partition->root_only ? "yes" : "no")},
    {'s', "Size", "JOB_SIZE", job_size},
    {'t', "StateCompact", "STATE", BH_CELL(state(r, &UseNames::code))},
    {'u', "User", "USER", BH_OF_NODE(reason_user(n, false))},
    {'w', "Weight", "WEIGHT", least<&NodeSpec::weight>},
    {'z', "SocketCoreThread", "S:C:T", layout},
    {'A', "NodeAI", "NODES(A/I)",
     BH_CELL(format("{}/{}", tally_nodes(r).allocated, tally_nodes(r).idle))},
    {'B', "MaxCPUsPerNode", "MAX_CPUS_PER_NODE", BH_CELL("UNLIMITED")},
    {'C', "CPUsState", "CPUS(A/I/O/T)", BH_CELL(tally_cpus(r).cell())},
    {'D', "Nodes", "NODES", BH_CELL(r.nodes.size())},
    {'E', "Reason", "REASON", BH_OF_NODE(text_or(node_reason(n), "none"))},
    {'F', "NodeAIOT", "NODES(A/I/O/T)", BH_CELL(tally_nodes(r).cell())},
    {'G', "Gres", "GRES", BH_OF_NODE(text_or(to_string(n.spec.gres)))},
    {'H', "TimeStamp", "TIMESTAMP", BH_OF_NODE(time_cell(n.record.reason_time, "Unknown"))},
    {'L', "DefaultTime", "DEFAULTTIME", default_time},
    {'M', "PreemptMode", "PREEMPT_MODE", BH_CELL("OFF")},
    {'N', "NodeList", "NODELIST", host_list},
    {'O', "CPUsLoad", "CPU_LOAD", BH_CELL("N/A")},
    {'P', "Partition", "PARTITION",
     BH_CELL(r.partition->name + (r.partition->is_default ? "*" : ""))},
    {'R', "PartitionName", "PARTITION", BH_CELL(r.partition->name)},
    {'S', "AllocNodes", "ALLOCNODES", BH_CELL("all")},
    {'T', "StateLong", "STATE", BH_CELL(state(r, &UseNames::name))},
    {'U', "UserLong", "USER", BH_OF_NODE(reason_user(n, true))},
    {'V', "Cluster", "CLUSTER", BH_CELL(r.cluster->name)},
    {'X', "Sockets", "SOCKETS", least<&NodeSpec::sockets>},
    {'Y', "Cores", "CORES", least<&NodeSpec::cores_per_socket>},
    {'Z', "Threads", "THREADS", least<&NodeSpec::threads_per_core>},
    {0, "AllocMem", "ALLOCMEM", BH_OF_NODE(n.allocated_memory_mb)},
    {0, "GresUsed", "GRES_USED", BH_OF_NODE(gres_used(n))},
    {0, "State", "STATE", BH_CELL(state(r, &UseNames::name))},
    {0, "StateComplete", "STATECOMPLETE", BH_OF_NODE(to_lower(full_node_state(n)))},
    // The sort key for the order of the configuration.
    {0, "#P", "PARTITION", BH_CELL(r.partition - r.cluster->partitions.data())},
};

}  // namespace

Fields<NodeRow> node_fields() { return kFields; }

bool parts_nodes(const Field<NodeRow>& field, bool exact) {
  constexpr std::string_view kTotals = "ACDFN";
  constexpr std::string_view kAmounts = "cmwzXYZ";
  if (kTotals.find(field.letter) != std::string_view::npos) return false;
  return exact || kAmounts.find(field.letter) == std::string_view::npos;
}

std::string full_node_state(const NodeView& node) {
  return format("{}{}{}", to_upper(names_of(base_use(node)).name),
                node.record.drained ? "+DRAIN" : "", node.responding ? "" : "+NOT_RESPONDING");
}

std::string node_reason(const NodeView& node) {
  return text_or(node.record.reason, node.responding ? "" : "Not responding");
}

std::optional<bool> node_is_in_state(const NodeView& node, std::string_view name) {
  const std::string wanted = to_lower(name);
  if (wanted == "all") return true;
  if (wanted == "drain") return node.record.drained;
  if (wanted == "no_respond") return !node.responding;
  for (size_t i = 0; i < std::size(kUseNames); ++i) {
    if (wanted != kUseNames[i].name && wanted != kUseNames[i].code) continue;
    const auto use = static_cast<NodeUse>(i);
    if (use == NodeUse::kAllocated) return node.allocated_cpus != 0;
    return use == base_use(node) || use == shown_use(node);
  }
  const auto foreign = split_words(kForeignStates);
  if (std::count(foreign.begin(), foreign.end(), wanted) != 0) return false;
  return std::nullopt;
}

}  // namespace bulkhead
