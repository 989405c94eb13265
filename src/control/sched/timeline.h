// How much room there is, over time.
#pragma once

#include <vector>

#include "control/sched/amounts.h"
#include "control/sched/bookings.h"

namespace bulkhead::control::inline sched {

class Timeline {
 public:
  struct Step {
    UnixTime from;
    Amounts room;
  };
  struct Release {
    UnixTime time;
    const Amounts* room;
  };

  Timeline(const Amounts& free, std::vector<Release> releases);

  // The first is from time 0, and the last goes on for ever.
  const std::vector<Step>& steps() const { return steps_; }
  size_t step_at(UnixTime time) const;
  Amounts least(Span span) const;
  void take(Span span, const Amounts& room);

 private:
  std::vector<Step> steps_;
};

// A number that holds from a time until the next level's.
struct Level {
  UnixTime from;
  uint32_t value;
};

void zero_out(std::vector<Level>& levels, Span span);
// For each time, the lowest level in the `seconds` that follow it. No two in a row are equal.
std::vector<Level> lowest_ahead(const std::vector<Level>& levels, int64_t seconds);

}  // namespace bulkhead::control::inline sched
