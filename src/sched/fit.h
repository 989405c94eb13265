// Finds nodes, CPUs and devices for a request.
#pragma once

#include <optional>
#include <vector>

#include "sched/inventory.h"

namespace bulkhead {

inline constexpr uint32_t kMostTasksPerNode = 4096;  // bounds --overcommit

enum class Horizon : uint8_t {
  kNow,
  kWhenIdle,  // once the running jobs have ended
  kEver,      // and every node is back in service
};

// Nodes marked in `off_limits`, which may be empty, are not used. Licenses are not considered.
std::optional<std::vector<NodeShare>> fit(const Inventory& inventory,
                                          const PartitionStock& partition, const Resources& request,
                                          Horizon horizon,
                                          const std::vector<bool>& off_limits = {});

// Deals `tasks` out in turn, one to each node first, to nodes that take `capacities` tasks.
std::vector<uint32_t> deal_tasks(uint32_t tasks, const std::vector<uint32_t>& capacities);

}  // namespace bulkhead
