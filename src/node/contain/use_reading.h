// What a compartment has just learnt of its job. A figure that it has not read this time is absent.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

namespace bulkhead {

// Nothing is read for the timeline's sake before a job is this old, and a shorter one has none.
inline constexpr std::chrono::milliseconds kShortestRecorded(1000);

struct UseReading {
  uint64_t age_ms = 0;  // of the compartment

  std::optional<uint64_t> memory_bytes;
  std::optional<uint64_t> cache_bytes;
  std::optional<uint64_t> gpu_memory_bytes;
  bool is_kill = false;                 // `memory_bytes` is what a process was killed at
  std::optional<uint64_t> spike_bytes;  // needed for a moment, and no more by now

  // Counters, which were zero at age zero.
  std::optional<uint64_t> cpu_us;
  std::optional<uint64_t> read_bytes;
  std::optional<uint64_t> written_bytes;
  std::optional<uint64_t> pressure_us;  // the kernel's time in which a process waited for memory
  std::optional<uint64_t> stalled_us;   // the guard's
  std::optional<uint64_t> gpu_busy_us;
};

}  // namespace bulkhead
