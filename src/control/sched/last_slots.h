// Where each job was planned last. In a large partition its start is then sought only among those
// nodes, the ones that had room earlier and the ones that have come free since, unless that would
// make it later.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "control/sched/plan.h"

namespace bulkhead::control::inline sched {

class LastSlots {
 public:
  using Task = std::pair<JobId, uint32_t>;  // and its place among those of an array

  explicit LastSlots(const Inventory& inventory) : inventory_(inventory) {}

  std::optional<Slot> earliest(Plan& plan, Task task, const Demand& demand, Length length,
                               UnixTime now);
  // Whether earliest() would have to go through a large partition.
  bool lacks(Task task, const Demand& demand) const;
  void forget(JobId job);
  // Some job may now start earlier, and not for a node that has come free.
  void clear() { slots_.clear(); }

 private:
  struct Last {
    const PartitionStock* partition = nullptr;
    UnixTime start = 0;
    std::vector<NodeIndex> nodes;
    uint64_t releases = 0;
    uint32_t uses_left = 0;
  };

  std::optional<std::vector<NodeIndex>> nodes_to_try(const Last& last) const;

  const Inventory& inventory_;
  std::map<Task, Last> slots_;
};

}  // namespace bulkhead::control::inline sched
