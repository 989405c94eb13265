// A request in one partition, and what one node can do for it.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "control/sched/constraint.h"
#include "control/sched/cpu_counter.h"
#include "control/sched/inventory.h"
#include "model/gpu_request.h"
#include "model/reservation.h"

namespace bulkhead::control::inline sched {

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
  uint32_t abilities = 0;       // that its nodes must have
  uint32_t least_cpus_on_node;  // that it is given, whatever its tasks need
  // It takes more nodes, if they are free, rather than CPUs that do not go with its GPUs.
  bool keeps_tasks_by_gpus = false;
  uint32_t most_nodes_within_limits = UINT32_MAX;  // of its association and its QOS
  const Reservation* reservation = nullptr;
  bool is_drawn_in = false;  // by a magnetic reservation, which it does not name
  // Those that reservations of cores keep from it if it starts now, in order.
  std::map<NodeIndex, std::vector<uint32_t>> barred_cpus;
  std::vector<NodeIndex> avoided;  // ascending: those of its job's other components

  const Resources& request() const { return spec->resources; }
  bool is_served_by(const NodeStock& node) const {
    return node.available && (abilities & ~node.abilities) == 0;
  }
};

struct NodeRange {
  uint32_t least;
  uint32_t most;
};

NodeRange node_range(const Demand& demand);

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
  uint32_t cpus = 0;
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
  Claim claim(uint32_t tasks, uint32_t dealt_gpus, const Amounts& room,
              uint32_t least_cpus = 0) const;
  uint32_t cpus_for_gpus(uint32_t tasks, uint32_t dealt_gpus) const;
  // How many tasks fit in the smallest share that the job could have here, or in a core.
  uint32_t least_tasks() const;
  // How many fit now in the CPUs that go with its GPUs: by --cpus-per-gpu, and by their sockets.
  uint32_t tasks_by_gpus(uint32_t dealt_gpus) const;
  // Names the CPUs and devices of a claim that capacity_now() allowed.
  NodeShare allocate(const Claim& claim, const StepsAside& steps_aside) const;

 private:
  Capacity capacity(const Amounts& room, uint32_t usable_cpus) const;
  uint32_t gpus_within(const Amounts& room, uint64_t cpus) const;
  uint64_t memory_per_node() const;
  bool follows_sockets() const;
  uint64_t gpus_for(uint32_t tasks, uint32_t dealt_gpus) const;
  bool has_memory_for_whole_node() const;
  void hold_all_gres(const Amounts& room, Claim& claim) const;
  bool pick_gres(const Amounts& room, uint64_t gpus, Amounts* held) const;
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
  CpuCounter counter_;
};

inline bool chooses_batch_host(const JobSpec& spec) {
  return !value_of(spec.launch.kept, Kept::kBatchFeatures).empty();
}

}  // namespace bulkhead::control::inline sched
