// Makes a job's timeline of readings that come at odd times. Pure: each reading has its time.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "model/use_timeline.h"
#include "node/contain/use_reading.h"

namespace bulkhead::node::inline keeper {

class UseRecorder {
 public:
  void note(const UseReading& reading);
  uint64_t length_ms() const { return length_ms_; }
  // Up to the last reading.
  UseTimeline timeline() const;
  // The last sizes, and the rates between the last two readings of each counter.
  UsePoint latest() const { return to_point(latest_); }

 private:
  enum Size : uint8_t { kNeed, kCache, kGpuMemory, kSizes };
  enum Count : uint8_t { kCpu, kRead, kWritten, kPressure, kStalled, kGpuBusy, kCounts };

  // What a counter grew by, in the part of an interval for which that is known.
  struct Growth {
    float amount = 0;
    float known_ms = 0;
  };
  struct Slot {
    std::array<std::optional<uint64_t>, kSizes> sizes;
    std::array<Growth, kCounts> growths;

    void absorb(const Slot& other);
  };
  struct Counter {
    uint64_t value = 0;
    uint64_t age_ms = 0;
    bool went_back = false;
  };

  static UsePoint to_point(const Slot& slot);
  size_t slot_at(uint64_t age_ms) const { return age_ms == 0 ? 0 : (age_ms - 1) / interval_ms_; }
  void reach(uint64_t age_ms);
  void hold_size(Size which, size_t end);
  void note_size(Size which, std::optional<uint64_t> bytes, uint64_t age_ms);
  void note_count(Count which, std::optional<uint64_t> value, uint64_t age_ms);

  uint64_t interval_ms_ = 1000;
  uint64_t length_ms_ = 0;
  std::vector<Slot> slots_;
  Slot latest_;
  std::array<uint64_t, kSizes> sized_at_ms_{};
  std::array<Counter, kCounts> counters_;
  std::optional<UseReading> last_kill_;
};

}  // namespace bulkhead::node::inline keeper
