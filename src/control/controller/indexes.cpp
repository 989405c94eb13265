#include "control/controller/indexes.h"

#include <algorithm>
#include <bit>

namespace bulkhead::control::inline controller {

void TaskIndex::add(const Job& record) {
  const IndexSet& tasks = record.array->tasks;
  if (tasks.front() == tasks.back()) {
    of_one_[tasks.front()] = record.id;
    return;
  }
  const Reach reach{static_cast<int>(std::bit_width(tasks.back() - tasks.front())), tasks.front(),
                    record.id};
  of_several_.insert(reach);
  reaches_[record.id] = reach;
}

void TaskIndex::remove(const Job& record) {
  if (const auto reach = reaches_.extract(record.id)) {
    of_several_.erase(reach.mapped());
  } else {
    of_one_.erase(record.array->tasks.front());
  }
}

std::vector<JobId> TaskIndex::candidates(const IndexSet& tasks) const {
  std::vector<JobId> ids;
  if (tasks.empty()) return ids;
  for (const IndexRange& range : tasks.ranges) {
    for (auto task = of_one_.lower_bound(range.first);
         task != of_one_.end() && task->first <= range.last; ++task) {
      ids.push_back(task->second);
    }
  }
  for (auto reach = of_several_.begin(); reach != of_several_.end();) {
    const int bits = reach->width_bits;
    const uint32_t lowest = tasks.front() - std::min(tasks.front(), 1U << bits);
    const auto end = of_several_.upper_bound({bits, tasks.back(), UINT32_MAX});
    for (reach = of_several_.lower_bound({bits, lowest}); reach != end; ++reach)
      ids.push_back(reach->record);
    reach = of_several_.lower_bound({bits + 1});
  }
  return ids;
}

std::vector<JobId> TaskIndex::of_several() const {
  std::vector<JobId> ids;
  for (const auto& [id, reach] : reaches_) ids.push_back(id);
  return ids;
}

Dependent dependent_of(const Dependency& item, JobId job) {
  if (item.fulfilment != Fulfilment::kOpen)
    return {{item.job, item.task}, Awaits::kCorrection, job};
  const bool awaits_end = item.kind == DependencyKind::kAfterAny || item.saw_failure;
  const Awaits awaits = item.kind == DependencyKind::kAfter ? Awaits::kStart
                        : awaits_end                        ? Awaits::kEnd
                                                            : Awaits::kFailure;
  return {{item.job, item.task}, awaits, job};
}

}  // namespace bulkhead::control::inline controller
