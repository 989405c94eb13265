#include "control/sched/count_limits.h"

#include <algorithm>

#include "base/format.h"

namespace bulkhead::control::inline sched {

Decision<> check_counts(const Resources& request) {
  const uint64_t nodes = std::max(request.min_nodes, request.max_nodes);
  const uint64_t per_node = request.tasks_per_node;
  const uint64_t tasks = std::max<uint64_t>(request.tasks, std::max<uint64_t>(nodes, 1) * per_node);
  const uint64_t cpus = std::max({1U, request.cpus_per_task, request.min_cpus_per_node});
  if (cpus > UINT16_MAX) return refuse(kNoSuchNodes, "CPU count per node can not be satisfied");
  if (std::max({request.tasks_per_node, request.tasks_per_core, request.tasks_per_socket}) >
          UINT16_MAX ||
      tasks > INT32_MAX || std::max(tasks, nodes) * cpus > INT32_MAX) {
    return refuse(kTooManyCpus);
  }
  if (request.max_nodes != 0 && per_node != 0 && request.tasks > request.max_nodes * per_node) {
    return refuse(kNoSuchNodes, format("{} node(s) cannot hold {} tasks, with {} on each",
                                       request.max_nodes, request.tasks, per_node));
  }
  if (request.memory_per_cpu_mb && request.memory_per_node_mb)
    return refuse("--mem and --mem-per-cpu are mutually exclusive");
  if (std::max({request.gpus, request.gpus_per_task, request.tasks_per_gpu, request.cpus_per_gpu,
                request.gpus_per_socket}) > INT32_MAX)
    return refuse(kInvalidGres);
  if (std::max(request.memory_per_cpu_mb.value_or(0), request.memory_per_gpu_mb) > UINT32_MAX)
    return refuse("Memory specification can not be satisfied");
  return {};
}

}  // namespace bulkhead::control::inline sched
