// What a compartment has just learnt of its job. A figure that it has not read this time is absent.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>

#include "base/clock.h"

namespace bulkhead::node::inline contain {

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

// Takes readings to whoever keeps the job's timeline, if anybody does.
class UseFeed {
 public:
  using Handler = std::function<void(const UseReading&)>;

  void send_to(Handler handler) { handler_ = std::move(handler); }
  bool is_wanted() const { return handler_ != nullptr; }
  bool is_recording() const { return is_wanted() && age() >= kShortestRecorded; }
  std::chrono::milliseconds age() const {
    return std::chrono::duration_cast<std::chrono::milliseconds>(SteadyClock::now() - born_);
  }
  // A reading without an age is of now.
  void publish(UseReading reading) const {
    if (reading.age_ms == 0) reading.age_ms = age().count();
    if (handler_) handler_(reading);
  }

 private:
  Handler handler_;
  Instant born_ = SteadyClock::now();
};

}  // namespace bulkhead::node::inline contain
