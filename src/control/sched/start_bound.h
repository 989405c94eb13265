// The earliest time by which the nodes seen so far surely hold the job. No later change matters.
#pragma once

#include <algorithm>
#include <queue>

#include "control/sched/fit.h"
#include "control/sched/timeline.h"

namespace bulkhead::control::inline sched {

// A job can start only if the nodes are as many, and hold as many tasks and GPUs, as this.
struct Sums {
  int64_t nodes = 0;
  int64_t tasks = 0;
  int64_t gpus = 0;
};

class StartBound {
 public:
  StartBound(const Demand& demand, NodeRange range, Sums needed)
      : needed_(needed), least_share_((needed.tasks + range.most - 1) / std::max(1U, range.most)) {
    const Resources& request = demand.request();
    any_nodes_do_ =
        request.required_nodes.empty() && demand.constraint.counts.empty() && needed.gpus == 0;
    several_may_do_ = !request.contiguous && demand.constraint.alternatives.size() == 1;
  }

  UnixTime time() const { return time_; }

  // `lasts` if the node stays at that level for ever.
  void see(const Level& level, bool lasts) {
    if (!any_nodes_do_) return;
    if (needed_.nodes == 1 && level.value >= needed_.tasks) time_ = std::min(time_, level.from);
    if (!lasts || !several_may_do_ || level.value < least_share_) return;
    earliest_.emplace(level.from, level.value);
    tasks_ += level.value;
    while (std::ssize(earliest_) > needed_.nodes &&
           tasks_ - earliest_.top().second >= needed_.tasks) {
      tasks_ -= earliest_.top().second;
      earliest_.pop();
    }
    if (std::ssize(earliest_) >= needed_.nodes && tasks_ >= needed_.tasks) {
      time_ = std::min(time_, earliest_.top().first);
    }
  }

 private:
  Sums needed_;
  int64_t least_share_;
  bool any_nodes_do_;
  bool several_may_do_;
  std::priority_queue<std::pair<UnixTime, int64_t>> earliest_;
  int64_t tasks_ = 0;
  UnixTime time_ = kEndOfTime;
};

}  // namespace bulkhead::control::inline sched
