// How a job's tasks and GPUs are spread over its nodes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "model/resources.h"

namespace bulkhead::control::inline sched {

// Deals `tasks` out in turn, one to each node first, to nodes that take `capacities` tasks.
std::vector<uint32_t> deal_tasks(uint32_t tasks, const std::vector<uint32_t>& capacities);

struct Portion {
  uint32_t least = 1;  // what the node is given anyway
  uint32_t most = 1;
};

std::vector<uint32_t> deal_evenly(uint32_t count, const std::vector<Portion>& nodes);
// Each node takes as many of `count` as leave the others their least. Nothing is kept back for the
// nodes after the first `needed`, which a range of nodes has added.
std::vector<uint32_t> fill_in_order(uint32_t count, const std::vector<Portion>& nodes,
                                    size_t needed);

// Slurm counts out a job's CPUs first, and then lays its tasks out on them anew.
void lay_out_tasks(const Resources& request, bool packs_nodes, std::vector<NodeShare>& shares);

}  // namespace bulkhead::control::inline sched
