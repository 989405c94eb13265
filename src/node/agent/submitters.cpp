#include "node/agent/submitters.h"

#include <cerrno>
#include <csignal>

#include "node/contain/processes.h"

namespace bulkhead::node::inline agent {
namespace {

constexpr std::chrono::milliseconds kSubmitterInterval(500);
constexpr size_t kMostRememberedSubmitters = 10'000;

}  // namespace

bool Submitters::is_alive(const Watched& watched) {
  // A process in a PID namespace that we cannot see into has the id 0.
  if (watched.pid <= 0) return true;
  const auto process = read_process(watched.pid);
  if (!process) return kill(watched.pid, 0) == 0 || errno != ESRCH;
  if (process->state == 'Z') return false;
  // Otherwise its id has been given out again, or the host has been booted since.
  return watched.host_uptime == 0 ||
         (process->start_uptime <= watched.host_uptime && watched.host_uptime <= uptime_seconds());
}

void Submitters::watch(const WatchSubmitter& submitter) {
  if (watched_.empty()) check_.after(kSubmitterInterval, [this] { check(); });
  if (auto earlier = gone_.extract(submitter.job)) watched_.insert(std::move(earlier));
  Watched& watched = watched_[submitter.job];
  if (watched.pid != submitter.pid) watched = {submitter.pid, submitter.host_uptime};
}

void Submitters::take_salloc_end(int32_t pid, const SallocEnd& salloc_end) {
  const auto found = watched_.find(salloc_end.job);
  if (found == watched_.end() || pid <= 0 || found->second.pid != pid) return;
  found->second.left = SteadyClock::now();
  found->second.salloc_end = salloc_end;
}

void Submitters::check() {
  const Instant now = SteadyClock::now();
  for (auto next = watched_.begin(); next != watched_.end();) {
    auto& [job, watched] = *next++;
    if (!watched.left && is_alive(watched)) continue;
    watched.left = watched.left.value_or(now);
    const auto ago = std::chrono::round<std::chrono::seconds>(now - *watched.left);
    // If this is lost, the controller asks again when the agent next registers.
    report_({job, static_cast<uint32_t>(ago.count()), watched.salloc_end});
    gone_.insert(watched_.extract(job));
    if (gone_.size() > kMostRememberedSubmitters) gone_.erase(gone_.begin());
  }
  if (!watched_.empty()) check_.after(kSubmitterInterval, [this] { check(); });
}

}  // namespace bulkhead::node::inline agent
