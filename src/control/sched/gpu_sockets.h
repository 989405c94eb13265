// How many CPUs share a socket with the GPUs that a job would get.
#pragma once

#include <cstdint>
#include <vector>

#include "control/sched/inventory.h"

namespace bulkhead::control::inline sched {

// Of `cpus`, those in the fewest sockets that have so many free GPUs. All of them, if it is not
// known where the GPUs sit.
uint32_t cpus_in_sockets_of_gpus(const NodeStock& node, const std::vector<uint32_t>& cpus,
                                 uint64_t gpus);

}  // namespace bulkhead::control::inline sched
