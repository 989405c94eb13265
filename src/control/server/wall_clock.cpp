#include "control/server/wall_clock.h"

#include "base/clock.h"

namespace bulkhead::control::inline server {

using std::chrono::milliseconds;
using std::chrono::nanoseconds;
using std::chrono::seconds;

// A process that is held up between the two clocks would take that for a step.
nanoseconds WallClock::lead() {
  while (true) {
    const Instant before = SteadyClock::now();
    const nanoseconds wall = std::chrono::system_clock::now().time_since_epoch();
    if (SteadyClock::now() - before < milliseconds(10)) return wall - before.time_since_epoch();
  }
}

WallClock::Reading WallClock::read() {
  const nanoseconds current = lead();
  const seconds step = std::chrono::round<seconds>(current - lead_);
  lead_ += step;
  const nanoseconds now = SteadyClock::now().time_since_epoch() + current;
  return {std::chrono::floor<seconds>(now).count(), step.count()};
}

}  // namespace bulkhead::control::inline server
