#include "control/sched/limit_bars.h"

#include <algorithm>

namespace bulkhead::control::inline sched {
namespace {

constexpr size_t kMostBarsOfLane = 32;
constexpr size_t kChecksOfLesson = 6;

LimitBars::Bar totals_of(const JobSize& size) {
  const uint64_t tasks = size.tasks;
  const uint64_t nodes = size.least_nodes;
  return {.minutes = size.minutes,
          .memory_mb = std::max(tasks * size.task_memory_mb, nodes * size.node_memory_mb),
          .gpus = size.gpus,
          .nodes = nodes,
          .cpus = std::max(tasks * size.task_cpus, nodes * size.node_cpus)};
}

}  // namespace

bool LimitBars::stop(const Bars* bars, const JobSize& size) {
  if (bars == nullptr) return false;
  const Bar job = totals_of(size);
  return std::ranges::any_of(*bars, [&](const Bar& bar) {
    return job.minutes >= bar.minutes && job.memory_mb >= bar.memory_mb && job.gpus >= bar.gpus &&
           job.nodes >= bar.nodes && job.cpus >= bar.cpus;
  });
}

bool LimitBars::is_bar(JobSpec& owner, const Bar& bar) const {
  owner.time_limit_minutes = bar.minutes;
  // A bill need not grow with the job, since a weight may be negative.
  Tres tres{{"billing", 0}, {"cpu", bar.cpus}, {"mem", bar.memory_mb}, {"node", bar.nodes}};
  if (bar.gpus != 0) tres["gres/gpu"] = bar.gpus;
  return std::ranges::all_of(
      site_.inventory.find_partitions(owner.partition), [&](const PartitionStock* partition) {
        site_.inventory.spend(20);
        const WaitReason reason = site_.accounts.objection(owner, *partition->spec, tres);
        return !reason.is_none() && !reason.may_spare_larger;
      });
}

void LimitBars::learn(const Lane& lane, const JobSize& stopped) {
  const Bars* known = of(lane);
  if (lane.size() <= kChecksOfLesson || lane.is_uniform() ||
      !lane.traits.owner->qos_choices.empty() ||
      (known != nullptr && known->size() == kMostBarsOfLane))
    return;
  JobSpec owner = *lane.traits.owner;
  // Most often the limit stops even the smallest job.
  Bar bar = totals_of(lane.least_size());
  if (!is_bar(owner, bar)) {
    const Bar least = std::exchange(bar, totals_of(stopped));
    if (!is_bar(owner, bar)) return;
    for (const auto figure :
         {&Bar::minutes, &Bar::memory_mb, &Bar::gpus, &Bar::nodes, &Bar::cpus}) {
      const uint64_t asked = std::exchange(bar.*figure, least.*figure);
      if (asked != least.*figure && !is_bar(owner, bar)) bar.*figure = asked;
    }
  }
  by_lane_[lane.id].push_back(bar);
}

}  // namespace bulkhead::control::inline sched
