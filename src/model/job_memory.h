#pragma once

#include <cstdint>
#include <optional>

#include "model/job.h"

namespace bulkhead::inline model {

// The memory that a job asks for on each node. Under --mem-per-gpu that depends on its GPUs there:
// it is the least on any of its nodes, or before it starts, an even part on the fewest nodes.
std::optional<uint64_t> memory_per_node_of(const Job& job);

}  // namespace bulkhead::inline model
