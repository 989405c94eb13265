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
  LaunchPacer(EventLoop& loop, size_t host_cpus)
      : most_starting_(kStartingPerCpu * host_cpus), timer_(loop) {}

  // Calls `start` now or soon, in order.
  void add(AttemptId attempt, Callback start) {
    waiting_.emplace_back(attempt, std::move(start));
    if (waiting_.size() == 1) advance();
  }
  void ended(AttemptId attempt) {
    if (starting_.erase(attempt) > 0 && !waiting_.empty()) advance();
  }

 private:
  // A start waits for the kernel at times, so it takes a few to keep a CPU busy.
  static constexpr size_t kStartingPerCpu = 3;
  // Several times what a short job takes. A job that lasts longer no longer holds up the next.
  static constexpr std::chrono::milliseconds kStartingFor{20};

  void advance() {
    const Instant now = SteadyClock::now();
    std::erase_if(starting_, [&](const auto& entry) { return entry.second <= now; });
    while (!waiting_.empty() && starting_.size() < most_starting_) {
      const auto [attempt, start] = std::move(waiting_.front());
      waiting_.pop_front();
      starting_[attempt] = now + kStartingFor;
      start();
    }
    if (!waiting_.empty()) timer_.after(kStartingFor / 2, [this] { advance(); });
  }

  size_t most_starting_;
  std::deque<std::pair<AttemptId, Callback>> waiting_;
  std::map<AttemptId, Instant> starting_;  // until when
  Timer timer_;
};

}  // namespace bulkhead::node::inline agent
