#include "node/contain/dead_cgroups.h"

#include "node/contain/cgroup_limits.h"
#include "node/contain/cgroup_readings.h"

#include <unistd.h>

#include <algorithm>

namespace bulkhead::node::inline contain {

uint64_t cache_of_dead_cgroups(const Cgroup& jobs) {
  uint64_t bytes = memory_usage(jobs).value_or(0);
  for (const std::string& name : jobs.child_names()) {
    bytes -= std::min(bytes, memory_usage(jobs.child(name)).value_or(0));
  }
  return bytes;
}

bool reclaim_from_dead_cgroups(const Cgroup& jobs) {
  const uint64_t bytes = cache_of_dead_cgroups(jobs);
  if (bytes > 0) reclaim(jobs, bytes);
  return bytes > 0;
}

void reclaim_on_idle_node(const Cgroup& jobs, const Cgroup& counted_at) {
  if (!reclaim_from_dead_cgroups(jobs) || dying_count(counted_at) < kDeadCgroupsOnIdleNode) return;
  // Pages that are still to be written cannot be reclaimed.
  sync();
  reclaim_from_dead_cgroups(jobs);
}

}  // namespace bulkhead::node::inline contain
