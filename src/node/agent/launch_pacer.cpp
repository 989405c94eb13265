#include "node/agent/launch_pacer.h"

#include <algorithm>

namespace bulkhead::node::inline agent {
namespace {

// A start waits for the kernel at times, so it takes a few to keep a CPU busy.
constexpr size_t kStartingPerCpu = 3;
// Several times what a short job takes. A job that lasts longer no longer holds up the next.
constexpr std::chrono::milliseconds kStartingFor(20);

}  // namespace

LaunchPacer::LaunchPacer(EventLoop& loop, size_t host_cpus)
    : most_starting_(kStartingPerCpu * host_cpus), timer_(loop) {}

void LaunchPacer::add(AttemptId attempt, Callback start) {
  waiting_.emplace_back(attempt, std::move(start));
  if (waiting_.size() == 1) advance();
}

void LaunchPacer::ended(AttemptId attempt) {
  if (starting_.erase(attempt) > 0 && !waiting_.empty()) advance();
}

void LaunchPacer::advance() {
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

}  // namespace bulkhead::node::inline agent
