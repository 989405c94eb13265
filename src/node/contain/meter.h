// The most memory that a cgroup has needed, without its page cache. Pure.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "node/contain/cgroup_readings.h"

namespace bulkhead::node::inline contain {

class Meter {
 public:
  void observe(const MemoryReading& reading) {
    observe_need(reading.need);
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

struct Spike {
  uint64_t bytes = 0;
  uint64_t age_ms = 0;  // of the reading that followed it
};

// A rise of the kernel's peak that neither reading explains was a spike, unless it was a file that
// came and went. So it is a suspect until the disk traffic of that time has been counted.
class SpikeFinder {
 public:
  // `disk_bytes` is the last count from before the previous reading.
  void observe(const MemoryReading& now, uint64_t peak, uint64_t age_ms, uint64_t disk_bytes) {
    const MemoryReading before = std::exchange(last_, now);
    if (peak <= std::exchange(peak_, peak)) return;
    const Suspect found{less(peak, std::max(before.kernel, now.kernel)), before.cache, now.cache,
                        disk_bytes, age_ms};
    const uint64_t seen = std::max(before.need, now.need);
    if (found.need(0) <= seen + std::max(seen / 50, kLeastSpike)) return;
    if (!suspect_ || found.need(0) > suspect_->need(0)) suspect_ = found;
  }

  bool has_suspect() const { return suspect_.has_value(); }

  // `disk_bytes` is a count that began at `age_ms`.
  std::optional<Spike> settle(uint64_t disk_bytes, uint64_t age_ms) {
    if (!suspect_ || age_ms < suspect_->age_ms) return std::nullopt;
    const Suspect suspect = *std::exchange(suspect_, std::nullopt);
    // A count that has gone back has lost a process's traffic.
    if (disk_bytes < suspect.disk_bytes) return std::nullopt;
    return Spike{suspect.need(disk_bytes - suspect.disk_bytes), suspect.age_ms};
  }

 private:
  static constexpr uint64_t kLeastSpike = uint64_t{4} << 20;  // the kernel charges in batches

  static uint64_t less(uint64_t whole, uint64_t part) { return whole - std::min(whole, part); }

  struct Suspect {
    uint64_t peak = 0;
    uint64_t cache_before = 0;
    uint64_t cache_after = 0;
    uint64_t disk_bytes = 0;
    uint64_t age_ms = 0;

    uint64_t need(uint64_t traffic) const {
      return less(peak, std::max(cache_before + traffic, cache_after));
    }
  };

  MemoryReading last_;
  uint64_t peak_ = 0;
  std::optional<Suspect> suspect_;
};

}  // namespace bulkhead::node::inline contain
