#include "control/sched/fit.h"

#include <algorithm>

namespace bulkhead::control::inline sched {

NodeRange node_range(const Demand& demand) {
  const Resources& request = demand.request();
  const Partition& partition = *demand.partition->spec;
  uint32_t least = std::max(least_nodes(request), partition.min_nodes);
  uint32_t apart = 0;
  for (const FeatureCount& count : demand.constraint.counts) {
    least = std::max(least, count.on_own_nodes ? apart += count.nodes : count.nodes);
  }
  uint32_t most = std::max(least, request.max_nodes);
  if (request.min_nodes == 0 && request.max_nodes == 0)
    most = std::max({least, request.tasks, demand.gpus.total});
  if (request.tasks != 0) most = std::min(most, request.tasks);
  return {least, std::min({most, partition.max_nodes.value_or(most), demand.gpus.most_nodes})};
}

std::optional<Claims> fit_now(const Demand& demand) {
  const std::vector<NodeStock>& nodes = demand.inventory->nodes();
  return fit(demand, {Horizon::kNow, [&](NodeIndex node) { return &nodes[node].free; }});
}

bool fits_when_idle(const Demand& demand) {
  const std::vector<NodeStock>& nodes = demand.inventory->nodes();
  return fit(demand, {Horizon::kLater, [&](NodeIndex node) { return &nodes[node].usable; }})
      .has_value();
}

bool fits_ever(const Inventory& inventory, const PartitionStock& partition, const JobSpec& spec) {
  const auto whole = [&](NodeIndex node) { return &inventory.nodes()[node].whole; };
  return fit(Demand(inventory, partition, spec), {Horizon::kEver, whole}).has_value();
}

std::vector<NodeShare> allocate(const Demand& demand, const Claims& claims,
                                const StepsAside& steps_aside) {
  std::vector<NodeShare> shares;
  for (const Claim& claim : claims) {
    const NodeOffer offer(demand, claim.node, demand.inventory->nodes()[claim.node].usable);
    shares.push_back(offer.allocate(claim, steps_aside));
  }
  return shares;
}

std::vector<uint32_t> deal_tasks(uint32_t tasks, const std::vector<uint32_t>& capacities) {
  std::vector<uint32_t> counts(capacities.size());
  for (uint32_t before = 0; tasks > 0 && tasks != before;) {
    before = tasks;
    for (size_t i = 0; i < counts.size() && tasks > 0; ++i) {
      if (counts[i] == capacities[i]) continue;
      ++counts[i];
      --tasks;
    }
  }
  return counts;
}

}  // namespace bulkhead::control::inline sched
