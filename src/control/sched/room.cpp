#include "control/sched/room.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <functional>

namespace bulkhead::control::inline sched {
namespace {

bool outdoes(const Vacancy& a, const Vacancy& b) {
  return a.cpus >= b.cpus && a.memory_mb >= b.memory_mb && a.until >= b.until && a.gpus >= b.gpus;
}

// What a node must have to take so many of the job's tasks.
Vacancy need_of(const JobSize& size, uint64_t tasks, UnixTime end) {
  return {.cpus = static_cast<uint32_t>(
              std::clamp<uint64_t>(tasks * size.task_cpus, size.node_cpus, UINT32_MAX)),
          .gpus = size.most_nodes == 1 ? size.gpus : 0U,
          .memory_mb = static_cast<int64_t>(
              std::clamp<uint64_t>(tasks * size.task_memory_mb, size.node_memory_mb, INT64_MAX)),
          .until = end};
}

// The sum of the greatest so many numbers.
class GreatestSum {
 public:
  explicit GreatestSum(size_t most) : most_(most) {}

  uint64_t value() const { return sum_; }
  bool would_take(uint32_t number) const { return kept_.size() < most_ || number > kept_.front(); }

  void add(uint32_t number) {
    if (kept_.size() == most_) {
      std::ranges::pop_heap(kept_, std::greater());
      sum_ -= kept_.back();
      kept_.pop_back();
    }
    sum_ += number;
    kept_.push_back(number);
    std::ranges::push_heap(kept_, std::greater());
  }

 private:
  size_t most_;
  absl::InlinedVector<uint32_t, 32> kept_;
  uint64_t sum_ = 0;
};

}  // namespace

Room::Room(std::vector<Vacancy> vacancies) {
  std::ranges::sort(vacancies, std::greater());
  for (const Vacancy& vacancy : vacancies) {
    if (kinds_.empty() || vacancy != kinds_.back()) {
      kinds_.push_back({vacancy});
      const auto is_better = [&](const Vacancy& other) { return outdoes(other, vacancy); };
      if (std::ranges::none_of(best_, is_better)) best_.push_back(vacancy);
    }
    ++kinds_.back().nodes;
  }
}

bool Room::may_hold(const JobSize& size, UnixTime end) const {
  // On the node that has the most.
  const uint32_t tasks = size.most_nodes == 1 ? size.tasks
                         : size.most_nodes >= size.tasks || size.most_nodes == JobSize::kAnyNodes
                             ? 1
                             : (size.tasks - 1) / size.most_nodes + 1;
  const Vacancy need = need_of(size, tasks, end);
  for (const Vacancy& vacancy : best_) {
    if (vacancy.cpus < need.cpus) break;
    if (outdoes(vacancy, need)) return size.most_nodes == 1 || has_enough_nodes(size, end);
  }
  return false;
}

bool Room::has_enough_nodes(const JobSize& size, UnixTime end) const {
  const Vacancy need = need_of(size, 1, end);
  const uint32_t task_cpus = std::max<uint32_t>(1, size.task_cpus);
  GreatestSum tasks(size.most_nodes == JobSize::kAnyNodes ? SIZE_MAX : size.most_nodes);
  uint64_t nodes = 0;
  uint64_t gpus = 0;
  for (const Kind& kind : kinds_) {
    ++looks_;
    if (kind.cpus < need.cpus) break;
    if (!outdoes(kind, need) || kind.from >= end) continue;
    uint32_t here = kind.cpus / task_cpus;
    if (tasks.value() < size.tasks && !tasks.would_take(here)) break;
    if (size.task_memory_mb != 0)
      here = std::min<int64_t>(here, kind.memory_mb / size.task_memory_mb);
    for (uint32_t i = 0; i < kind.nodes && tasks.value() < size.tasks && tasks.would_take(here);
         ++i)
      tasks.add(here);
    nodes += kind.nodes;
    gpus += uint64_t{kind.nodes} * kind.gpus;
    if (tasks.value() >= size.tasks && nodes >= size.least_nodes && gpus >= size.gpus) return true;
  }
  return false;
}

}  // namespace bulkhead::control::inline sched
