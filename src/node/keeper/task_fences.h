// Keeps each task of a step from the GPUs that it is not bound to.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

namespace bulkhead::node::inline keeper {

// A fence is a cgroup below the step's, and goes with that.
class TaskFences {
 public:
  // As root, in a step that has a cgroup for devices of its own. Tasks that hide the same files
  // share a fence.
  Result<> add(uint32_t local_task, const std::vector<std::string>& hidden_files);
  // In the task's own process. Returns whether it has a fence.
  Result<bool> enter(uint32_t local_task) const;

 private:
  std::map<std::vector<std::string>, std::vector<Fd>> entrances_;
  std::map<uint32_t, std::vector<int>> of_task_;
};

}  // namespace bulkhead::node::inline keeper
