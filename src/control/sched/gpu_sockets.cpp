#include "control/sched/gpu_sockets.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace bulkhead::control::inline sched {

uint32_t cpus_in_sockets_of_gpus(const NodeStock& node, const std::vector<uint32_t>& cpus,
                                 uint64_t gpus) {
  const NodeSpec& spec = *node.spec;
  const auto socket_of = [&](uint64_t cpu) { return cpu * spec.sockets / spec.cpus; };
  std::vector<std::pair<uint64_t, uint32_t>> sockets(spec.sockets);  // free GPUs, and CPUs
  for (const uint32_t cpu : cpus) ++sockets[socket_of(cpu)].second;
  for (uint32_t gpu = 0; gpu < node.gpu_distances.size(); ++gpu) {
    const auto holds_it = [&](const Tenant& tenant) { return holds(tenant.share().gpus, gpu); };
    if (holds(node.withheld.gpus, gpu) || std::ranges::any_of(node.tenants, holds_it)) continue;
    const std::vector<uint8_t>& distances = node.gpu_distances[gpu];
    const auto nearest = std::ranges::min_element(distances);
    if (nearest == distances.end() || *nearest == std::ranges::max(distances)) return cpus.size();
    uint64_t& free = sockets[socket_of(nearest - distances.begin())].first;
    free = std::min(free + 1, gpus);
  }
  std::ranges::sort(sockets, std::greater());
  uint32_t near = 0;
  for (const auto& [free_gpus, free_cpus] : sockets) {
    near += free_cpus;
    if (free_gpus >= gpus) break;
    gpus -= free_gpus;
  }
  return near;
}

}  // namespace bulkhead::control::inline sched
