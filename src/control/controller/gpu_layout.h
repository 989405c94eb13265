// A job holds its GPUs by their positions in its node's list, so that list must not change under
// it.
#pragma once

#include "base/result.h"
#include "control/sched/inventory.h"
#include "model/cluster.h"

namespace bulkhead::control::inline controller {

// What the node calls the GPU at that position.
inline uint32_t gpu_number(const NodeStock& node, uint32_t position) {
  return position < node.gpu_places.size() ? node.gpu_places[position].number : position;
}

Result<> check_held_gpus_stay(const Inventory& inventory, const ClusterConfig& next);

}  // namespace bulkhead::control::inline controller
