// The most memory that a cgroup has needed, without its page cache.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "node/contain/cgroup_readings.h"

namespace bulkhead::node::inline contain {

class Meter {
 public:
  void observe(const MemoryReading& reading) {
    need_ = reading.need;
    raise_to(reading.need);
    most_cache_ = std::max(most_cache_.value_or(0), reading.cache);
    most_kernel_ = std::max(most_kernel_, reading.kernel);
  }

  // Without a memory cgroup.
  void observe_need(uint64_t need) {
    need_ = need;
    raise_to(need);
  }

  // The kernel's own peak misses no spike, but includes cache. No more of it can have been cache
  // than was seen, or than the job has read from and written to disks.
  void observe_peak(uint64_t peak, uint64_t disk_bytes) {
    const uint64_t cache = std::max(most_cache_.value_or(0), disk_bytes);
    raise_to(peak - std::min(peak, cache + most_kernel_));
    exact_ = cache <= std::max(peak / 50, uint64_t{1} << 20);
  }

  void raise_to(uint64_t need) { most_need_ = std::max(most_need_.value_or(0), need); }

  std::optional<uint64_t> need() const { return need_; }
  std::optional<uint64_t> most_need() const { return most_need_; }
  std::optional<uint64_t> most_cache() const { return most_cache_; }
  // A guess at what was needed when the kernel's own figure was `peak`.
  uint64_t less_cache(uint64_t peak) const {
    return peak - std::min(peak / 2, most_cache_.value_or(0));
  }
  bool is_exact() const { return exact_; }

 private:
  std::optional<uint64_t> need_;
  std::optional<uint64_t> most_need_;
  std::optional<uint64_t> most_cache_;
  uint64_t most_kernel_ = 0;
  bool exact_ = false;
};

}  // namespace bulkhead::node::inline contain
