#include "control/sched/cpu_limits.h"

#include <algorithm>
#include <span>

namespace bulkhead::control::inline sched {
namespace {

size_t socket_with(const NodeSpec& node, uint32_t cpu) {
  return uint64_t{std::min(cpu, node.cpus - 1)} * node.sockets / node.cpus;
}

// A job that takes whole nodes gets all of their CPUs.
uint32_t socket_limit_of(const Demand& demand) {
  const uint32_t most = demand.partition->spec->max_cpus_per_socket;
  return most != 0 && !demand.exclusive ? most : UINT32_MAX;
}

std::vector<uint32_t> partition_use_by_socket(const Demand& demand, const NodeStock& node,
                                              const StepsAside& steps_aside) {
  std::vector<uint32_t> used(node.spec->sockets);
  for (const Tenant& tenant : node.tenants) {
    if (partition_of(*tenant.holding->job) != demand.partition->spec->name ||
        (steps_aside && steps_aside(*tenant.holding)))
      continue;
    for (const uint32_t cpu : tenant.share().cpus) ++used[socket_with(*node.spec, cpu)];
  }
  return used;
}

}  // namespace

uint32_t most_cpus_on(const Demand& demand, NodeIndex node) {
  const NodeSpec& spec = *demand.inventory->nodes()[node].spec;
  const std::vector<uint32_t>* barred = find_in(demand.barred_cpus, node);
  if (barred != nullptr && demand.exclusive) return 0;
  return std::min<uint64_t>(spec.cpus - (barred != nullptr ? barred->size() : 0),
                            uint64_t{socket_limit_of(demand)} * spec.sockets);
}

int64_t idle_barred_slots(const Demand& demand, NodeIndex node) {
  const std::vector<uint32_t>* barred = find_in(demand.barred_cpus, node);
  if (barred == nullptr) return 0;
  const std::vector<int64_t>& loads = demand.inventory->nodes()[node].cpu_loads;
  int64_t idle = 0;
  for (const uint32_t cpu : *barred) {
    if (cpu < loads.size()) idle += std::max<int64_t>(0, kCpuSlots - loads[cpu]);
  }
  return idle;
}

int64_t unbarred_slots(const Demand& demand, NodeIndex node, const Tenant& tenant) {
  const std::vector<uint32_t>* barred = find_in(demand.barred_cpus, node);
  const std::vector<uint32_t>& cpus = tenant.share().cpus;
  if (barred == nullptr || cpus.empty()) return tenant.held.cpu_slots;
  const auto is_open = [&](uint32_t cpu) { return !std::ranges::binary_search(*barred, cpu); };
  return tenant.held.cpu_slots * std::ranges::count_if(cpus, is_open) / std::ssize(cpus);
}

void apply_cpu_limits(const Demand& demand, NodeIndex node, const StepsAside& steps_aside,
                      uint32_t unit, std::vector<uint32_t>& cpus) {
  const NodeStock& stock = demand.inventory->nodes()[node];
  const std::vector<uint32_t>* barred = find_in(demand.barred_cpus, node);
  const auto is_barred = [&](uint32_t cpu) {
    return barred != nullptr && std::ranges::binary_search(*barred, cpu);
  };
  std::vector<uint32_t> used = partition_use_by_socket(demand, stock, steps_aside);
  std::vector<uint32_t> allowed;
  for (size_t first = 0; first + unit <= cpus.size(); first += unit) {
    const auto together = std::span(cpus).subspan(first, unit);
    uint32_t& on_socket = used[socket_with(*stock.spec, together.front())];
    if (std::ranges::any_of(together, is_barred) || on_socket + unit > socket_limit_of(demand))
      continue;
    on_socket += unit;
    allowed.insert(allowed.end(), together.begin(), together.end());
  }
  cpus = std::move(allowed);
}

}  // namespace bulkhead::control::inline sched
