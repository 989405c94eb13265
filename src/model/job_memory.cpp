#include "model/job_memory.h"

#include <algorithm>

#include "model/gpu_request.h"

namespace bulkhead::inline model {

std::optional<uint64_t> memory_per_node_of(const Job& job) {
  const Resources& request = job.spec->resources;
  if (request.memory_per_gpu_mb == 0 || request.memory_per_node_mb.value_or(0) == 0)
    return request.memory_per_node_mb;
  uint64_t gpus = least_gpus(request) / std::max(1U, least_nodes(request));
  if (job.run && !shares_of(job).empty()) {
    gpus = UINT32_MAX;
    for (const NodeShare& share : shares_of(job)) gpus = std::min(gpus, count_gpus(share.gres));
  }
  return std::max(*request.memory_per_node_mb, gpus * request.memory_per_gpu_mb);
}

}  // namespace bulkhead::inline model
