// How long a job has run on this node, by a clock that nobody can set.
#pragma once

#include <chrono>
#include <optional>
#include <utility>

#include "base/clock.h"
#include "model/findings.h"
#include "model/ids.h"

namespace bulkhead::node::inline keeper {

class JobClock {
 public:
  explicit JobClock(uint32_t limit_minutes) { set_limit(limit_minutes); }

  // Each returns whether the job now has more time.
  bool set_limit(uint32_t minutes) {
    if (minutes == kNoTimeLimit) return extend_to(std::chrono::seconds::max());
    return extend_to(std::chrono::seconds(int64_t{minutes} * 60));
  }
  bool set_time_left(int64_t seconds) {
    return extend_to(running() + std::chrono::seconds(seconds));
  }
  bool ends_within(uint32_t seconds) const {
    return running() + std::chrono::seconds(seconds) >= limit_;
  }

  bool is_over_by(uint32_t minutes) const {
    return running() - std::chrono::seconds(int64_t{minutes} * 60) >= limit_;
  }

  bool is_suspended() const { return suspended_since_.has_value(); }
  void suspend() { suspended_since_ = SteadyClock::now(); }
  // Returns how long the pause was.
  SteadyClock::duration resume() {
    const auto pause = SteadyClock::now() - *std::exchange(suspended_since_, std::nullopt);
    suspended_ += pause;
    return pause;
  }

  Duration so_far() const {
    const Instant now = SteadyClock::now();
    return {in_ms(now - start_), in_ms(suspended_ + (now - suspended_since_.value_or(now)))};
  }
  Duration since(const Duration& earlier) const {
    const Duration all = so_far();
    return {all.lasted_ms - earlier.lasted_ms, all.suspended_ms - earlier.suspended_ms};
  }

 private:
  static uint64_t in_ms(SteadyClock::duration length) {
    return std::chrono::duration_cast<std::chrono::milliseconds>(length).count();
  }
  std::chrono::seconds running() const {
    return std::chrono::seconds(so_far().running_ms() / 1000);
  }
  bool extend_to(std::chrono::seconds limit) { return std::exchange(limit_, limit) < limit; }

  Instant start_ = SteadyClock::now();
  std::optional<Instant> suspended_since_;
  SteadyClock::duration suspended_{0};
  std::chrono::seconds limit_{0};
};

}  // namespace bulkhead::node::inline keeper
