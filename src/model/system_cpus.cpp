#include "model/system_cpus.h"

#include <algorithm>

namespace bulkhead::inline model {

uint32_t spared_count(const NodeSpec& node, const Resources& request) {
  const uint64_t cpus = request.spared_cores ? uint64_t{*request.spared_cores} * cpus_per_core(node)
                                             : request.spared_threads;
  return std::min<uint64_t>(cpus, node.cpus);
}

std::vector<uint32_t> choose_system_cpus(const NodeSpec& node, uint32_t count, bool from_first) {
  std::vector<uint32_t> chosen = node.system_cpus;
  const uint32_t threads = cpus_per_core(node);
  const uint32_t in_socket = node.cpus / node.sockets;
  for (uint32_t turn = 0; turn < in_socket * node.sockets && chosen.size() < count; ++turn) {
    const uint32_t core = turn / threads;
    const uint32_t first =
        core % node.sockets * in_socket + core / node.sockets * threads + turn % threads;
    const uint32_t cpu = from_first ? first : node.cpus - 1 - first;
    if (!std::ranges::binary_search(node.system_cpus, cpu)) chosen.push_back(cpu);
  }
  chosen.resize(std::min<size_t>(count, chosen.size()));
  std::ranges::sort(chosen);
  return chosen;
}

}  // namespace bulkhead::inline model
