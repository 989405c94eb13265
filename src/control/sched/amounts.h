// Amounts of one node's resources, or of the cluster's licenses.
#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <cstdint>

namespace bulkhead::control::inline sched {

// A CPU is this many slots, so that any number of jobs up to 16 can share it evenly.
inline constexpr int64_t kCpuSlots = 720'720;

// Amounts that meet in an operation belong to the same node.
struct Amounts {
  int64_t cpu_slots = 0;
  int64_t memory_mb = 0;
  absl::InlinedVector<int64_t, 2> counted;  // beside the node's generic resources, or the licenses

  void add(const Amounts& other, int sign = 1) {
    cpu_slots += sign * other.cpu_slots;
    memory_mb += sign * other.memory_mb;
    for (size_t i = 0; i < other.counted.size(); ++i) counted[i] += sign * other.counted[i];
  }

  void lower_to(const Amounts& other) {
    cpu_slots = std::min(cpu_slots, other.cpu_slots);
    memory_mb = std::min(memory_mb, other.memory_mb);
    for (size_t i = 0; i < counted.size(); ++i) counted[i] = std::min(counted[i], other.counted[i]);
  }

  bool covers(const Amounts& wanted) const {
    const auto is_short = [](int64_t has, int64_t wants) { return wants > 0 && has < wants; };
    for (size_t i = 0; i < wanted.counted.size(); ++i) {
      if (is_short(counted[i], wanted.counted[i])) return false;
    }
    return !is_short(cpu_slots, wanted.cpu_slots) && !is_short(memory_mb, wanted.memory_mb);
  }
};

}  // namespace bulkhead::control::inline sched
