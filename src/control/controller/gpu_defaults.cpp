#include "control/controller/gpu_defaults.h"

#include <algorithm>

#include "model/gpu_request.h"

namespace bulkhead::control::inline controller {

void apply_gpu_defaults(const Partition& partition, const ClusterConfig& config,
                        Resources& request) {
  const uint64_t gpus = std::min<uint64_t>(count_gpus(request.gres), INT32_MAX);
  if (gpus == 0) return;
  const auto in_force = [&](auto MemoryPolicy::*figure) {
    return partition.memory.*figure != 0 ? partition.memory.*figure : config.memory.*figure;
  };
  if (request.cpus_per_gpu == 0 && request.cpus_per_task == 0)
    request.cpus_per_gpu = in_force(&MemoryPolicy::default_cpus_per_gpu);
  const uint64_t memory = in_force(&MemoryPolicy::default_per_gpu_mb);
  if (memory == 0 || request.memory_per_node_mb || request.memory_per_cpu_mb) return;
  request.memory_per_gpu_mb = memory;
  request.memory_per_node_mb = gpus * memory;
}

}  // namespace bulkhead::control::inline controller
