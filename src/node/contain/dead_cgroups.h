// A removed cgroup lives on for as long as a page of cache is charged to it. Reclaim may take long.
#pragma once

#include <cstdint>

#include "node/contain/cgroup.h"

namespace bulkhead::node::inline contain {

// Fewer are not worth the cache.
inline constexpr uint64_t kDeadCgroupsOnIdleNode = 8;

// What is charged to `jobs` and to none of its living children.
uint64_t cache_of_dead_cgroups(const Cgroup& jobs);
// False if they hold nothing.
bool reclaim_from_dead_cgroups(const Cgroup& jobs);
// Also writes dirty pages out, if too many are still dying below `counted_at`.
void reclaim_on_idle_node(const Cgroup& jobs, const Cgroup& counted_at);

}  // namespace bulkhead::node::inline contain
