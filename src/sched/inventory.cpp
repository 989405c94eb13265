#include "sched/inventory.h"

#include <algorithm>

namespace bulkhead {

Inventory::Inventory(const ClusterConfig& config) : config_(config) {
  for (const NodeSpec& spec : config.nodes) {
    node_indexes_[spec.name] = nodes_.size();
    nodes_.push_back({.spec = &spec,
                      .cpu_holders = std::vector<uint16_t>(spec.cpus),
                      .allocated_gres = std::vector<uint64_t>(spec.gres.size())});
  }
  for (const Partition& spec : config.partitions) {
    PartitionStock& partition = partitions_[spec.name] = {&spec};
    for (const std::string& name : spec.nodes) {
      if (const auto node = find_node(name)) partition.nodes.push_back(*node);
    }
    std::sort(partition.nodes.begin(), partition.nodes.end(), [&](NodeIndex a, NodeIndex b) {
      return std::pair(config.nodes[a].weight, a) < std::pair(config.nodes[b].weight, b);
    });
  }
  for (const Counted& license : config.licenses) licenses_[license.name].total += license.count;
}

std::optional<NodeIndex> Inventory::find_node(const std::string& name) const {
  const auto found = node_indexes_.find(name);
  return found != node_indexes_.end() ? std::optional(found->second) : std::nullopt;
}

std::vector<const PartitionStock*> Inventory::find_partitions(std::string_view names) const {
  std::vector<const PartitionStock*> found;
  for (size_t end = 0; end != std::string_view::npos; names.remove_prefix(end + 1)) {
    end = names.find(',');
    const auto partition = partitions_.find(names.substr(0, end));
    if (partition != partitions_.end()) found.push_back(&partition->second);
  }
  std::stable_sort(found.begin(), found.end(), [](const auto* a, const auto* b) {
    return a->spec->priority_tier > b->spec->priority_tier;
  });
  return found;
}

bool Inventory::has_free(const std::vector<Counted>& licenses) const {
  return std::all_of(licenses.begin(), licenses.end(), [&](const Counted& wanted) {
    const auto stock = licenses_.find(wanted.name);
    return stock != licenses_.end() && stock->second.used + wanted.count <= stock->second.total;
  });
}

void Inventory::withhold(NodeIndex index, NodeShare withheld) {
  NodeStock& node = nodes_[index];
  count_devices(node, node.withheld, -1);
  node.withheld = std::move(withheld);
  count_devices(node, node.withheld, 1);
}

void Inventory::count(const NodeShare& share, int sign) {
  const auto index = find_node(share.node);
  if (!index) return;
  NodeStock& node = nodes_[*index];
  node.allocated_cpus += sign * count_devices(node, share, sign);
  if (config_.reserves_memory) node.allocated_memory_mb += sign * share.memory_mb;
}

// Returns how many of the share's CPUs the node has.
uint32_t Inventory::count_devices(NodeStock& node, const NodeShare& share, int sign) {
  uint32_t cpus = 0;
  for (const uint32_t cpu : share.cpus) {
    if (cpu >= node.spec->cpus) continue;
    node.cpu_holders[cpu] += sign;
    ++cpus;
  }
  for (const Counted& held : share.gres) {
    const std::vector<Counted>& kinds = node.spec->gres;
    const auto kind = std::find_if(kinds.begin(), kinds.end(), [&](const Counted& k) {
      return k.name == held.name && k.type == held.type;
    });
    if (kind != kinds.end()) node.allocated_gres[kind - kinds.begin()] += sign * held.count;
  }
  for (const uint32_t gpu : share.gpus) {
    std::vector<uint32_t>& gpus = node.allocated_gpus;
    if (sign > 0) gpus.push_back(gpu);
    if (sign < 0) gpus.erase(std::find(gpus.begin(), gpus.end(), gpu));
  }
  return cpus;
}

void Inventory::count(const std::vector<Counted>& licenses, int sign) {
  for (const Counted& held : licenses) {
    const auto stock = licenses_.find(held.name);
    if (stock != licenses_.end()) stock->second.used += sign * held.count;
  }
}

}  // namespace bulkhead
