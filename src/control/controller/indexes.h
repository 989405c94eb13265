// The types of the indexes over the live jobs.
#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <optional>
#include <utility>
#include <vector>

#include "model/job.h"

namespace bulkhead::control::inline controller {

using JobIds = absl::btree_set<JobId>;

// Finds an array's records by task.
class TaskIndex {
 public:
  // A record may lose tasks while it is entered.
  void add(const Job& record);
  void remove(const Job& record);
  // Every record that has one of the tasks, and perhaps others.
  std::vector<JobId> candidates(const IndexSet& tasks) const;
  std::vector<JobId> of_several() const;

 private:
  // Sorted by width, so that those which can reach a task lie together within each width.
  struct Reach {
    int width_bits = 0;
    uint32_t first = 0;
    JobId record = 0;
    auto operator<=>(const Reach&) const = default;
  };

  absl::btree_map<uint32_t, JobId> of_one_;
  absl::btree_set<Reach> of_several_;
  absl::btree_map<JobId, Reach> reaches_;
};

struct LiveArray {
  JobIds waiting;
  JobIds started;
  TaskIndex tasks;
  // Waiting records that have a throttle and no other obstacle, by the throttle.
  absl::btree_set<std::pair<uint32_t, JobId>> queued;
  absl::btree_set<std::pair<uint32_t, JobId>> throttled;
};

// Sorts a user's live jobs of one name together, oldest first, for --dependency=singleton.
struct Namesake {
  size_t name_hash = 0;
  UserId uid = 0;
  JobId order = 0;  // the array's id, or else the job's
  auto operator<=>(const Namesake&) const = default;
};

// A job or an array, or one task of an array.
using DependencyTarget = std::pair<JobId, std::optional<uint32_t>>;

// What must happen to its target before a dependency can change. The end counts for the first
// three. The last is for one that a failure has decided, in case a late report disproves that.
enum class Awaits : uint8_t { kStart, kFailure, kEnd, kCorrection };

// One dependency of a waiting job.
struct Dependent {
  DependencyTarget target;
  Awaits awaits = Awaits::kStart;
  JobId job = 0;
  auto operator<=>(const Dependent&) const = default;
};

inline bool may_yet_change(const Dependency& item) {
  return item.fulfilment == Fulfilment::kOpen || item.saw_failure;
}
Dependent dependent_of(const Dependency& item, JobId job);

}  // namespace bulkhead::control::inline controller
