#include "node/agent/submitters.h"

#include <cerrno>
#include <csignal>

#include "model/lists.h"
#include "node/contain/processes.h"

namespace bulkhead::node::inline agent {
namespace {

constexpr std::chrono::milliseconds kSubmitterInterval(500);
constexpr size_t kMostRememberedSubmitters = 10'000;

bool is_alive(pid_t pid) {
  // A process in a PID namespace that we cannot see into has the id 0.
  if (pid <= 0) return true;
  const auto process = read_status(pid);
  return process ? process->state != 'Z' : kill(pid, 0) == 0 || errno != ESRCH;
}

// Its id has been given out again, or the host has been booted since.
bool is_another_process(pid_t pid, int64_t host_uptime) {
  const auto process = pid > 0 && host_uptime != 0 ? read_process(pid) : std::nullopt;
  return process && (process->start_uptime > host_uptime || host_uptime > uptime_seconds());
}

}  // namespace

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
    if (!watched.left && is_alive(watched.pid)) continue;
    watched.left = watched.left.value_or(now);
    const auto ago = std::chrono::round<std::chrono::seconds>(now - *watched.left);
    // If this is lost, the controller asks again when the agent next registers.
    report_({job, static_cast<uint32_t>(ago.count()), watched.salloc_end});
    gone_.insert(watched_.extract(job));
    if (gone_.size() > kMostRememberedSubmitters) gone_.erase(gone_.begin());
  }
  if (watched_.empty()) return;
  check_.after(kSubmitterInterval, [this] { check(); });
  if (!is_identifying_) identify();
}

void Submitters::identify() {
  is_identifying_ = true;
  if (!identifier_) identifier_.emplace(1);
  identifier_->post([this, all = watched_]() mutable {
    std::erase_if(all, [](const auto& entry) {
      return !is_another_process(entry.second.pid, entry.second.host_uptime);
    });
    loop_.post([this, others = std::move(all)] { note_replaced(others); });
  });
}

void Submitters::note_replaced(const std::map<JobId, Watched>& replaced) {
  is_identifying_ = false;
  for (const auto& [job, asked] : replaced) {
    Watched* watched = find_in(watched_, job);
    if (watched != nullptr && watched->pid == asked.pid && !watched->left)
      watched->left = SteadyClock::now();
  }
}

}  // namespace bulkhead::node::inline agent
