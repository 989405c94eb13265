// A request in one partition, and what one node can do for it.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "control/sched/constraint.h"
#include "control/sched/inventory.h"
#include "model/gpu_request.h"
#include "model/reservation.h"

namespace bulkhead::control::inline sched {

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
  GpuNeed gpus;
  uint32_t abilities = 0;  // that its nodes must have
  // Where the number of GPUs varies, and within the site's limits on memory.
  uint32_t cpus_per_gpu = 0;
  uint64_t most_gpus_on_node = UINT32_MAX;
  const Reservation* reservation = nullptr;
  bool is_drawn_in = false;  // by a magnetic reservation, which it does not name
  // Those that reservations of cores keep from it if it starts now, in order.
  std::map<NodeIndex, std::vector<uint32_t>> barred_cpus;

  const Resources& request() const { return spec->resources; }
  bool is_served_by(const NodeStock& node) const {
    return node.available && (abilities & ~node.abilities) == 0;
  }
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

struct Capacity {
  uint32_t tasks = 0;
  uint32_t gpus = 0;  // only where their number varies
};

// Which tenants count as gone from their CPUs. Empty: none.
using StepsAside = std::function<bool(const Holding&)>;

class NodeOffer {
 public:
  // `idle` is the room that the node has with no job on it.
  NodeOffer(const Demand& demand, NodeIndex node, const Amounts& idle);

  // Whether it is the kind of node that the job asks for, features aside.
  bool is_suitable() const;
  // Judged by amounts alone.
  Capacity capacity(const Amounts& room) const;
  // Also by who is there now, and on which CPUs.
  Capacity capacity_now(const Amounts& room, const StepsAside& steps_aside) const;
  // `dealt_gpus` is the node's part of a total.
  Claim claim(uint32_t tasks, uint32_t dealt_gpus, const Amounts& room) const;
  // Names the CPUs and devices of a claim that capacity_now() allowed.
  NodeShare allocate(const Claim& claim, const StepsAside& steps_aside) const;

 private:
  Capacity capacity(const Amounts& room, uint32_t usable_cpus) const;
  uint32_t gpus_within(const Amounts& room, uint64_t cpus) const;
  uint32_t cpus_for(uint32_t tasks) const;
  uint32_t tasks_on(uint32_t cpus) const;
  uint64_t memory_per_node() const;
  bool pick_gres(const Amounts& room, uint64_t varying_gpus, Amounts* held) const;
  std::vector<uint32_t> usable_cpus(const StepsAside& steps_aside) const;
  // These are in node_choice.cpp.
  bool stays_near() const;
  uint32_t cpus_of_whole_node() const;
  std::vector<uint32_t> spared_cpus() const;
  Vacancies vacancies(const StepsAside& steps_aside) const;
  NodeShare choose(const Claim& claim, const StepsAside& steps_aside, uint32_t unit) const;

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

inline bool chooses_batch_host(const JobSpec& spec) {
  return !value_of(spec.launch.kept, Kept::kBatchFeatures).empty();
}

}  // namespace bulkhead::control::inline sched
