// A request in one partition, and what one node can do for it.
#pragma once

#include <functional>
#include <vector>

#include "model/reservation.h"
#include "sched/constraint.h"
#include "sched/inventory.h"

namespace bulkhead {

inline constexpr uint32_t kMostTasksPerNode = 4096;  // bounds --overcommit

// Valid until the inventory's layout changes, and while the spec lives.
struct Demand {
  Demand(const Inventory& stock, const PartitionStock& where, const JobSpec& job);

  const Inventory* inventory;
  const PartitionStock* partition;
  const JobSpec* spec;
  Constraint constraint;  // a malformed one has no alternatives, so nothing meets it
  Amounts licenses;
  int64_t slots_per_cpu;
  bool exclusive;
  const Reservation* reservation = nullptr;
  std::vector<const Reservation*> magnets;  // reservations that take it although it names none

  const Resources& request() const { return spec->resources; }
};

// What a job would hold on one node.
struct Claim {
  NodeIndex node = 0;
  uint32_t tasks = 0;
  uint32_t cpus = 0;
  uint64_t memory_mb = 0;
  Amounts held;
};

using Claims = std::vector<Claim>;

// Which tenants count as gone from their CPUs. Empty: none.
using StepsAside = std::function<bool(const Tenure&)>;

class NodeOffer {
 public:
  // `idle` is the room that the node has with no job on it.
  NodeOffer(const Demand& demand, NodeIndex node, const Amounts& idle);

  // Whether it is the kind of node that the job asks for, features aside.
  bool is_suitable() const;
  // In tasks, judged by amounts alone.
  uint32_t capacity(const Amounts& room) const { return capacity(room, node_->spec->cpus); }
  // Also by who is there now, and on which CPUs.
  uint32_t capacity_now(const Amounts& room, const StepsAside& steps_aside) const;
  Claim claim(uint32_t tasks, const Amounts& room) const;
  // Names the CPUs and devices of a claim that capacity_now() allowed.
  NodeShare allocate(const Claim& claim, const StepsAside& steps_aside) const;

 private:
  uint32_t capacity(const Amounts& room, uint32_t usable_cpus) const;
  uint32_t cpus_for(uint32_t tasks) const;
  uint32_t tasks_on(uint32_t cpus) const;
  uint64_t memory_per_node() const;
  bool pick_gres(const Amounts& room, Amounts* held) const;
  std::vector<uint32_t> usable_cpus(const StepsAside& steps_aside) const;
  void pick_gpus(NodeShare& share, uint32_t first, uint64_t count) const;

  const Demand* demand_;
  const Resources* request_;
  NodeIndex index_;
  const NodeStock* node_;
  const Amounts* idle_;
  uint32_t cpus_per_task_;
  uint32_t threads_ = 1;       // CPUs in a core
  uint32_t used_threads_ = 1;  // of those, how many the job uses
  uint32_t tasks_per_core_ = 0;
  uint32_t unit_ = 1;  // CPUs that go to one job together
};

}  // namespace bulkhead
