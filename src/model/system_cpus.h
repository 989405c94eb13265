// The CPUs of a node that are left to its system: CoreSpecCount, CpuSpecList and --core-spec.
#pragma once

#include <cstdint>
#include <vector>

#include "model/cluster.h"

namespace bulkhead::inline model {

// 1 where the node's CPUs stand for cores or sockets.
inline uint32_t cpus_per_core(const NodeSpec& node) {
  const bool counts_threads =
      node.cpus == node.sockets * node.cores_per_socket * node.threads_per_core;
  return counts_threads ? node.threads_per_core : 1;
}
inline uint32_t socket_of_cpu(const NodeSpec& node, uint64_t cpu) {
  return cpu * node.sockets / node.cpus;
}
// Those that jobs get unless they say otherwise.
inline uint32_t effective_cpus(const NodeSpec& node) { return node.cpus - node.system_cpus.size(); }

inline bool spares_cpus(const Resources& request) {
  return request.spared_cores || request.spared_threads != 0;
}
// How many such a job leaves to the system, in place of the node's own. At most all.
uint32_t spared_count(const NodeSpec& node, const Resources& request);

// Ascending. The node's own come first, and then a core of each socket in turn, from the last.
std::vector<uint32_t> choose_system_cpus(const NodeSpec& node, uint32_t count, bool from_first);

}  // namespace bulkhead::inline model
