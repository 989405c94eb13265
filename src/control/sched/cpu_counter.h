// How many of a node's CPUs a job's tasks hold, and the reverse.
#pragma once

#include <cstdint>

#include "model/cluster.h"

namespace bulkhead::control::inline sched {

inline constexpr uint32_t kMostTasksPerNode = 4096;  // bounds --overcommit

// Valid while the request lives.
class CpuCounter {
 public:
  CpuCounter(const Resources& request, const NodeSpec& node, const ClusterConfig& config,
             uint32_t least_cpus = 0);

  // CPUs that go to one job together.
  uint32_t unit() const { return unit_; }
  // CPUs in a core.
  uint32_t threads() const { return threads_; }
  // `used` is how many CPUs it is to be able to use, whatever its tasks need.
  uint32_t cpus_for(uint32_t tasks, uint64_t used = 0) const;
  uint32_t tasks_on(uint32_t cpus) const;
  // The most for which cpus_for() stays within `cpus`.
  uint64_t most_used_in(uint32_t cpus) const;
  // Of the CPUs that it holds, those that it uses, and the reverse.
  uint64_t used_of(uint64_t cpus) const { return cpus * used_threads_ / threads_; }
  uint64_t held_for(uint64_t used) const { return used * threads_ / used_threads_; }

 private:
  uint32_t tasks_without_overcommit(uint32_t cpus) const;
  uint32_t cores_for(uint64_t tasks) const;

  const Resources* request_;
  uint32_t cpus_per_task_;
  uint32_t least_cpus_;
  uint32_t threads_ = 1;
  uint32_t used_threads_ = 1;
  uint32_t tasks_per_core_ = 0;
  uint32_t unit_ = 1;
};

}  // namespace bulkhead::control::inline sched
