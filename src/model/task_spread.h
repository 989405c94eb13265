// How a step's use is spread over its tasks.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>

namespace bulkhead::inline model {

struct TaskAmount {
  uint64_t amount = 0;
  uint32_t task = 0;
  uint32_t node = 0;  // an index into the step's shares
};

struct Spread {
  TaskAmount most;
  TaskAmount least;
  uint64_t sum = 0;
};

// Of equal amounts the lowest task's is kept, so the order of the nodes' reports does not matter.
inline void merge_spread(std::optional<Spread>& total, const std::optional<Spread>& part) {
  if (!total || !part) {
    if (part) total = part;
    return;
  }
  const auto take = [](TaskAmount& kept, const TaskAmount& other, bool is_beyond) {
    if (is_beyond || (other.amount == kept.amount && other.task < kept.task)) kept = other;
  };
  take(total->most, part->most, part->most.amount > total->most.amount);
  take(total->least, part->least, part->least.amount < total->least.amount);
  total->sum += part->sum;
}

// A task counts with all of its processes. A step of one task has only what its totals do not say.
struct TaskSpread {
  uint32_t tasks = 0;                  // that were measured
  std::optional<Spread> memory_bytes;  // of each task's own peak
  std::optional<Spread> cpu_us;
  std::optional<Spread> read_bytes;  // whether or not they reached a disk
  std::optional<Spread> written_bytes;
  std::optional<Spread> major_faults;
};

inline void merge_tasks(TaskSpread& total, const TaskSpread& part) {
  total.tasks += part.tasks;
  for (const auto figure : {&TaskSpread::memory_bytes, &TaskSpread::cpu_us, &TaskSpread::read_bytes,
                            &TaskSpread::written_bytes, &TaskSpread::major_faults}) {
    merge_spread(total.*figure, part.*figure);
  }
}

}  // namespace bulkhead::inline model
