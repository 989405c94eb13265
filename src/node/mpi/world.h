// What follows from where a step's ranks are.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "wire/mpi_messages.h"

namespace bulkhead::node::inline mpi {

// Passes a message on toward srun.
using MpiSender = std::function<void(MpiExchange)>;

inline const std::vector<uint32_t>& own_ranks(const MpiWorld& world) {
  return world.nodes[world.own_node].ranks;
}

uint32_t count_ranks(const MpiWorld& world);
// Of one that srun has sent: each rank from 0 is on one node, and this node has `own_tasks` of
// them.
bool is_sound(const MpiWorld& world, uint32_t own_tasks);

// The value of PMI_process_mapping, such as "(vector,(0,2,4))": blocks of a first node, a number of
// nodes and the ranks on each. A client repeats the blocks until every rank has a node.
std::string process_mapping(const MpiWorld& world);

}  // namespace bulkhead::node::inline mpi
