// A job holds its GPUs by their positions in its node's list, so that list must not change under
// it.
#pragma once

#include "base/result.h"
#include "control/sched/inventory.h"
#include "model/cluster.h"

namespace bulkhead::control::inline controller {

Result<> check_held_gpus_stay(const Inventory& inventory, const ClusterConfig& next);

}  // namespace bulkhead::control::inline controller
