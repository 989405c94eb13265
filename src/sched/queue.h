// The jobs that could start if there were room, and the pass that starts them.
#pragma once

#include <absl/container/btree_set.h>

#include <functional>
#include <map>
#include <memory>
#include <string_view>

#include "model/job.h"
#include "sched/inventory.h"

namespace bulkhead {

// First come, first served, less the nice value. An array's tasks all have the array's.
uint32_t priority_of(const Job& job);

struct Placement {
  JobId job;
  std::string partition;
  std::vector<NodeShare> shares;
};

// Jobs are grouped by shape, so one failed fit rules out the group, and a pass costs the number of
// shapes and starts, not the length of the queue.
class Queue {
 public:
  // A job must be removed before its shape or its priority changes.
  void add(const Job& job);
  void remove(const Job& job);

  // Calls `start` for each job that fits, best first. It must take the resources from the
  // inventory, and may add and remove jobs. A job that has to wait keeps later ones off the nodes
  // that it needs.
  void schedule(const Inventory& inventory, const std::function<void(Placement)>& start);

  // Why the last pass left the job waiting.
  std::string_view reason(const Job& job) const;

 private:
  struct Rank {
    uint32_t lateness;
    JobId job;
    auto operator<=>(const Rank&) const = default;
  };

  struct Group {
    std::shared_ptr<const JobSpec> shape;
    absl::btree_set<Rank> jobs;
    std::string_view reason = "None";
  };

  static Rank rank_of(const Job& job);
  static std::optional<Placement> place(Group& group, const Inventory& inventory,
                                        std::vector<bool>& reserved);

  std::map<std::string, Group> groups_;
};

}  // namespace bulkhead
