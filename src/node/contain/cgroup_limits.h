// What can be set on a cgroup and reclaimed from it, on v1 and v2 alike.
#pragma once

#include <optional>

#include "node/contain/cgroup.h"

namespace bulkhead::node::inline contain {

// `swap` is on top of `memory`; nothing leaves it unlimited.
Result<> limit_memory(const Cgroup& cgroup, uint64_t memory, std::optional<uint64_t> swap);
void protect_memory(const Cgroup& cgroup, uint64_t bytes);
Result<> limit_processes(const Cgroup& cgroup, uint64_t count);
Result<> limit_cpu_time(const Cgroup& cgroup, uint32_t cpus);
Result<> limit_cpus(const Cgroup& cgroup, const std::vector<uint32_t>& cpus);
// By rules on v1, and by BPF on v2. It adds to what the cgroups above deny, and cannot be undone.
Result<> deny_devices(const Cgroup& cgroup, const std::vector<std::string>& files);
// v1 only: the peak of memory, and the CPU time.
bool reset_meters(const Cgroup& cgroup);
// Gives the page cache back, which frees dead children. It may take long.
void reclaim(const Cgroup& cgroup, uint64_t bytes);

// A removed cgroup lives on for as long as a page of cache is charged to it. On an idle node, fewer
// than this are not worth the cache.
inline constexpr uint64_t kDeadCgroupsOnIdleNode = 8;
// What is charged to `jobs` and to none of its living children.
uint64_t cache_of_dead_cgroups(const Cgroup& jobs);
// False if they hold nothing.
bool reclaim_from_dead_cgroups(const Cgroup& jobs);
// Also writes dirty pages out, if too many are still dying below `counted_at`.
void reclaim_on_idle_node(const Cgroup& jobs, const Cgroup& counted_at);

}  // namespace bulkhead::node::inline contain
