// What the scheduler keeps of a waiting job's request, so that it can pass over most jobs at a
// glance.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "control/sched/demand.h"

namespace bulkhead::control::inline sched {

// It is equal for jobs that the scheduler cannot tell apart.
uint64_t hash_of_shape(const JobSpec& spec);

// The least that a job needs wherever it runs. All zeros say nothing.
struct JobSize {
  static constexpr uint16_t kAnyNodes = UINT16_MAX;

  uint32_t minutes = 0;
  uint32_t tasks = 0;  // where only a number for each node is given, a node's tasks count as one
  uint32_t task_memory_mb = 0;
  uint32_t node_memory_mb = 0;
  uint16_t task_cpus = 0;
  uint16_t node_cpus = 0;
  uint16_t gpus = 0;
  uint16_t least_nodes = 0;
  uint16_t most_nodes = kAnyNodes;

  // So that it holds for the other job too.
  void lower_to(const JobSize& other);
};

JobSize size_of(const Demand& demand);

// Which nodes a job can use, whatever its size. Many jobs share one.
struct NodeChoice {
  uint64_t id = 0;
  std::string partitions;
  std::string reservations;
  std::string qos;    // with commas; only where it decides who may be preempted
  Resources request;  // the constraint, what each node must have, licenses, and how CPUs are held

  // Equal for equal ones.
  std::string key() const;
};

NodeChoice node_choice_of(const JobSpec& spec, const ClusterConfig& config, bool is_exclusive);

}  // namespace bulkhead::control::inline sched
