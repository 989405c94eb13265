// Finds the spikes between two readings of a cgroup's memory. Pure.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "node/contain/cgroup_readings.h"

namespace bulkhead::node::inline contain {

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
