// What a cgroup's files tell, on v1 and v2 alike.
#pragma once

#include <optional>

#include "base/clock.h"
#include "node/contain/cgroup.h"

namespace bulkhead::node::inline contain {

// With everything below the cgroup included.
struct MemoryReading {
  uint64_t usage = 0;
  uint64_t need = 0;   // heap, tmpfs and shared segments: what reclaim cannot simply drop
  uint64_t cache = 0;  // file pages
  uint64_t kernel = 0;
  uint64_t major_faults = 0;
  std::optional<uint64_t> refaults;  // not counted by old kernels on v1
};

struct CpuTime {
  uint64_t user_us = 0;
  uint64_t system_us = 0;
};

std::optional<MemoryReading> read_memory(const Cgroup& cgroup);
std::optional<uint64_t> memory_usage(const Cgroup& cgroup);
uint64_t memory_need(const Cgroup& cgroup);  // 0 if it cannot be read
std::optional<uint64_t> memory_peak(const Cgroup& cgroup);
std::optional<uint64_t> memory_limit(const Cgroup& cgroup);
// Where reclaim begins. Slurm sets memory.high below memory.max if AllowedRAMSpace is over 100.
std::optional<uint64_t> squeezing_limit(const Cgroup& cgroup);
std::optional<double> cpu_time_limit(const Cgroup& cgroup);  // in CPUs
// Of all that has ever run in it, also of children that nobody has waited for. Nothing unless that
// is at least `least_us`, which spares v1 the reading of two files.
std::optional<CpuTime> read_cpu_time(const Cgroup& cgroup, uint64_t least_us = 0);
uint64_t oom_kills(const Cgroup& cgroup);  // of processes in it, by any cause
// Whether a kill came at a limit that the processes have set themselves, in a cgroup below. v1 does
// not say, so there it is whether anything was killed below.
bool had_oom_below(const Cgroup& cgroup);
uint64_t refused_forks(const Cgroup& cgroup);
std::optional<double> memory_pressure(const Cgroup& cgroup);   // "full", over 10 s, in percent
std::optional<uint64_t> memory_wait_us(const Cgroup& cgroup);  // in all, of any process: "some"
// Removed, but still holding kernel memory. On v1, of the whole host.
uint64_t dying_count(const Cgroup& cgroup);
// The highest cgroup in sight, in the hierarchy that has the memory controller.
Cgroup memory_root(const Cgroup& cgroup);

// Counts the times that a cgroup's own limit, and no other, made the kernel look for a victim.
class OomCounter {
 public:
  OomCounter() = default;
  explicit OomCounter(const Cgroup& cgroup);
  // For a cgroup that is not new: earlier hits explain no kill.
  void skip_earlier_hits() { count_ = read(); }
  // Brings the next two up to date.
  void look();
  uint64_t count() const { return count_; }
  // Whether a kill that is seen now can be put down to this limit.
  bool was_just_hit() const;

 private:
  uint64_t read();

  Cgroup v2_cgroup_;
  // v1 notifies every cgroup below the one that ran out, so the parent's count is taken off.
  Fd own_notices_;
  Fd parent_notices_;
  int64_t balance_ = 0;
  uint64_t count_ = 0;
  Instant last_hit_;
};

}  // namespace bulkhead::node::inline contain
