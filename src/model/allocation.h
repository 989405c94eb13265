// What a job was granted. What it asked for is its JobSpec, which starting it never changes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/ids.h"
#include "model/resources.h"

namespace bulkhead::inline model {

inline constexpr uint32_t kFirstAllocationVersion = 1;

struct Allocation {
  std::string partition;
  std::vector<NodeShare> shares;
  std::string node_list;  // the names in `shares`, folded
  uint64_t billing = 0;   // TRESBillingWeights applied to `shares`
  // Backfill, the partition or a deadline may have cut it below what was asked.
  uint32_t time_limit_minutes = kNoTimeLimit;
  bool host_ipc = false;  // by the job's wish or by its partition's
  // Grows with each change, so that a keeper can pass over one that it has had.
  uint32_t version = kFirstAllocationVersion;
  uint32_t over_minutes = 0;  // OverTimeLimit: it is ended this long after its time limit
  std::string reservation;    // that it runs in
};

}  // namespace bulkhead::inline model
