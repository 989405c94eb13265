#include "control/sched/fit.h"

namespace bulkhead::control::inline sched {

bool fits_when_idle(const Demand& demand) {
  const std::vector<NodeStock>& nodes = demand.inventory->nodes();
  return fits(demand, {Horizon::kLater, [&](NodeIndex node) { return &nodes[node].usable; }});
}

bool fits_ever(const Inventory& inventory, const PartitionStock& partition, const JobSpec& spec) {
  const auto whole = [&](NodeIndex node) { return &inventory.nodes()[node].whole; };
  return fits(Demand(inventory, partition, spec), {Horizon::kEver, whole});
}

bool fits_ever_on(const Inventory& inventory, const PartitionStock& partition, const JobSpec& spec,
                  const std::vector<std::string>& names) {
  std::vector<const Amounts*> rooms(inventory.nodes().size());
  for (const std::string& name : names) {
    if (const auto node = inventory.find_node(name)) rooms[*node] = &inventory.nodes()[*node].whole;
  }
  const auto room_of = [&](NodeIndex node) { return rooms[node]; };
  return fits(Demand(inventory, partition, spec), {Horizon::kEver, room_of});
}

}  // namespace bulkhead::control::inline sched
