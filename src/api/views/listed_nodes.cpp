#include "api/views/listed_nodes.h"

#include <algorithm>

#include "api/views/site.h"
#include "base/hostlist.h"
#include "model/index_set.h"
#include "model/lists.h"
#include "model/system_cpus.h"

namespace bulkhead::api::inline views {
namespace {

enum class NodeUse : uint8_t {
  kDown,
  kIdle,
  kAllocated,
  kMixed,
  kFuture,
  kReserved,
  kDrained,
  kDraining,
  kCompleting,
  kMaintenance,
  kFailed,
  kFailing
};

struct UseNames {
  NodeUse use;
  std::string_view name;
  std::string_view code;
};

// In the order in which sinfo sorts them.
constexpr UseNames kUseNames[] = {
    {NodeUse::kDown, "down", "down"},
    {NodeUse::kIdle, "idle", "idle"},
    {NodeUse::kAllocated, "allocated", "alloc"},
    {NodeUse::kMixed, "mixed", "mix"},
    {NodeUse::kFuture, "future", "futr"},
    {NodeUse::kReserved, "reserved", "resv"},
    {NodeUse::kDrained, "drained", "drain"},
    {NodeUse::kDraining, "draining", "drng"},
    {NodeUse::kCompleting, "completing", "comp"},
    {NodeUse::kMaintenance, "maint", "maint"},
    {NodeUse::kFailed, "fail", "fail"},
    {NodeUse::kFailing, "failing", "failg"},
};

// No node is ever in one of these.
constexpr std::string_view kForeignStates =
    "blocked cloud npc perfctrs planned plnd power_down powered_down powering_down powering_up "
    "reboot reboot_issued reboot_requested unk unknown";

const UseNames& names_of(NodeUse use) { return *std::ranges::find(kUseNames, use, &UseNames::use); }

// A node that is down or future is stored as drained too.
bool is_drained(const ListedNode& node) {
  return node.record.drained && (!node.record.down || node.record.drained_while_down) &&
         !node.record.fails && !is_future(node);
}

NodeUse base_use(const ListedNode& node) {
  if (is_future(node)) return NodeUse::kFuture;
  if (node.record.down) return NodeUse::kDown;
  if (node.allocated_cpus == 0) return node.responding ? NodeUse::kIdle : NodeUse::kDown;
  return node.allocated_cpus < effective_cpus(node.spec) ? NodeUse::kMixed : NodeUse::kAllocated;
}

NodeUse shown_use(const ListedNode& node) {
  if (node.record.fails)
    return base_use(node) == NodeUse::kAllocated ? NodeUse::kFailing : NodeUse::kFailed;
  if (is_drained(node)) return node.allocated_cpus == 0 ? NodeUse::kDrained : NodeUse::kDraining;
  const NodeUse use = base_use(node);
  if (use == NodeUse::kDown || use == NodeUse::kFuture) return use;
  if (node.is_completing) return NodeUse::kCompleting;
  if (use != NodeUse::kIdle || node.reservation.empty()) return use;
  return node.in_maintenance ? NodeUse::kMaintenance : NodeUse::kReserved;
}

std::optional<bool> has_state(const ListedNode& node, const std::string& wanted) {
  if (wanted == "all") return true;
  if (wanted == "drain") return is_drained(node);
  if (wanted == "fail") return node.record.fails;
  if (wanted == "no_respond") return !node.responding;
  for (const auto& [use, name, code] : kUseNames) {
    if (wanted != name && wanted != code) continue;
    if (use == NodeUse::kAllocated) return node.allocated_cpus != 0;
    if (use == NodeUse::kReserved) return !node.reservation.empty();
    if (use == NodeUse::kMaintenance) return node.in_maintenance;
    if (use == NodeUse::kCompleting) return node.is_completing;
    return use == base_use(node) || use == shown_use(node);
  }
  if (holds(split_words(kForeignStates), wanted)) return false;
  return std::nullopt;
}

// Null unless that kind is of GPUs.
const GpuDetail* detail_of(const NodeView& node, size_t kind) {
  const bool has_one = kind < node.gpu_details.size() && node.spec.gres[kind].name == "gpu";
  return has_one ? &node.gpu_details[kind] : nullptr;
}

}  // namespace

ListedCluster::ListedCluster(ClusterView view) : ClusterView(std::move(view)) {
  std::vector<std::string> names = all_node_names(*this);
  sort_hosts(names);
  places_.reserve(names.size());
  for (size_t i = 0; i < names.size(); ++i) places_[std::move(names[i])] = i;
  listed.resize(names.size());
  for (NodeView& node : std::exchange(nodes, {})) {
    NodeView& target = listed[places_[node.spec.name]];
    target = std::move(node);
    if (target.last_busy_time == 0 && target.readings)
      target.last_busy_time = target.readings->agent_start_time;
  }
  for (const Partition& partition : partitions) {
    for (const std::string& node : partition.nodes) {
      if (const auto place = places_.find(node); place != places_.end())
        listed[place->second].partitions.push_back(partition.name);
    }
  }
  for (const Reservation& reservation : reservations) {
    if (!is_active(reservation, now) || !reservation.cores.empty()) continue;
    for (const std::string& node : reservation.nodes) {
      const auto place = places_.find(node);
      if (place == places_.end()) continue;
      listed[place->second].reservation = reservation.name;
      listed[place->second].in_maintenance |= reservation.maintenance;
    }
  }
}

const ListedNode* ListedCluster::find_node(std::string_view node) const {
  const auto place = places_.find(std::string(node));
  return place != places_.end() ? &listed[place->second] : nullptr;
}

std::vector<const NodeSpec*> ListedCluster::specs_of(const std::vector<std::string>& names) const {
  std::vector<const NodeSpec*> specs;
  for (const std::string& wanted : names) {
    if (const ListedNode* node = find_node(wanted)) specs.push_back(&node->spec);
  }
  return specs;
}

ReservedCores reserved_cores(const ListedCluster& cluster, const Reservation& reservation) {
  ReservedCores reserved;
  for (const auto& [name, cores] : reservation.cores) {
    const ListedNode* node = cluster.find_node(name);
    reserved.cores += cores.size();
    if (node != nullptr) reserved.cpus += cores.size() * node->spec.threads_per_core;
  }
  if (!reservation.cores.empty()) return reserved;
  for (const NodeSpec* node : cluster.specs_of(reservation.nodes)) {
    reserved.cores += node->sockets * node->cores_per_socket;
    reserved.cpus += node->cpus;
  }
  return reserved;
}

bool takes_jobs(const ListedNode& node) { return node.responding && !node.record.drained; }
bool is_future(const ListedNode& node) { return node.spec.is_future && node.record.drained; }

std::string_view node_state_name(const ListedNode& node) { return names_of(shown_use(node)).name; }

Cell node_state(const ListedNode& node, bool compact) {
  const NodeUse use = shown_use(node);
  std::string text(compact ? names_of(use).code : names_of(use).name);
  int64_t rank = &names_of(use) - kUseNames;
  if (node.in_maintenance && use != NodeUse::kMaintenance) {
    text += '$';
  } else if (!node.responding && use != NodeUse::kFuture) {
    text += '*';
    rank += std::ssize(kUseNames);
  }
  return {std::move(text), rank};
}

std::vector<std::string> node_state_words(const ListedNode& node) {
  std::vector<std::string> words = {to_upper(names_of(base_use(node)).name)};
  if (node.is_completing) words.emplace_back("COMPLETING");
  if (is_drained(node)) words.emplace_back("DRAIN");
  if (node.record.fails) words.emplace_back("FAIL");
  if (node.in_maintenance) words.emplace_back("MAINTENANCE");
  if (!node.reservation.empty()) words.emplace_back("RESERVED");
  if (!node.responding && !is_future(node)) words.emplace_back("NOT_RESPONDING");
  return words;
}

std::string node_reason(const ListedNode& node) {
  return node.record.reason.empty() && !node.responding ? kNotResponding : node.record.reason;
}

std::optional<bool> node_is_in_state(const ListedNode& node, std::string_view name) {
  std::string conditions = to_lower(name);
  std::ranges::replace(conditions, '+', '&');
  bool has_all = true;
  for (const std::string_view condition : split(conditions, '&')) {
    const bool negated = condition.starts_with('~');
    const std::optional<bool> has = has_state(node, std::string(condition.substr(negated ? 1 : 0)));
    if (!has) return std::nullopt;
    has_all = has_all && *has != negated;
  }
  return has_all;
}

std::string gres_offered(const NodeView& node) {
  std::vector<std::string> items;
  for (const Counted& kind : node.spec.gres) {
    const GpuDetail* detail = detail_of(node, items.size());
    items.push_back(short_gres_text(kind));
    if (detail != nullptr && !detail->sockets.empty())
      items.back() += format("(S:{})", IndexSet::of(detail->sockets).to_string());
  }
  return join(items, ",");
}

std::string gres_in_use(const NodeView& node) {
  std::vector<std::string> items;
  for (Counted item : node.spec.gres) {
    item.count = 0;
    for (const Counted& held : node.allocated_gres) {
      if (held.name == item.name && held.type == item.type) item.count += held.count;
    }
    const GpuDetail* detail = detail_of(node, items.size());
    items.push_back(to_string(std::vector{item}));
    if (detail == nullptr) continue;
    items.back() += format("(IDX:{})", text_or(IndexSet::of(detail->taken).to_string(), "N/A"));
  }
  return join(items, ",");
}

}  // namespace bulkhead::api::inline views
