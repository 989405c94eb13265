// Lets only a few jobs be starting at a time. A burst of short jobs then passes through a few warm
// keepers, which is faster than starting them all at once.
#pragma once

#include <deque>
#include <map>

#include "base/clock.h"
#include "io/event_loop.h"
#include "model/ids.h"

namespace bulkhead::node::inline agent {

class LaunchPacer {
 public:
  LaunchPacer(EventLoop& loop, size_t host_cpus);

  // Calls `start` now or soon, in order.
  void add(AttemptId attempt, Callback start);
  void ended(AttemptId attempt);

 private:
  void advance();

  size_t most_starting_;
  std::deque<std::pair<AttemptId, Callback>> waiting_;
  std::map<AttemptId, Instant> starting_;  // until when
  Timer timer_;
};

}  // namespace bulkhead::node::inline agent
