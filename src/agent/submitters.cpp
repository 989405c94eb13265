#include "agent/submitters.h"

#include <cerrno>
#include <csignal>

#include "contain/processes.h"

namespace bulkhead {
namespace {

constexpr std::chrono::milliseconds kSubmitterInterval(500);
constexpr std::chrono::seconds kAgeTolerance(600);  // the order may have been under way for long

}  // namespace

bool Submitters::is_alive(const Watched& watched) {
  // A process in a PID namespace that we cannot see into has the id 0.
  if (watched.pid <= 0) return true;
  const auto process = read_process(watched.pid);
  if (!process) return kill(watched.pid, 0) == 0 || errno != ESRCH;
  // Ages, since the clock may have been set meanwhile.
  const std::chrono::seconds age(unix_now() - process->start_time);
  return process->state != 'Z' && age + kAgeTolerance >= SteadyClock::now() - watched.submitted;
}

void Submitters::watch(const WatchSubmitter& submitter) {
  if (watched_.empty()) check_.after(kSubmitterInterval, [this] { check(); });
  watched_[submitter.job] = {submitter.pid,
                             SteadyClock::now() - std::chrono::seconds(submitter.age_seconds)};
}

void Submitters::check() {
  std::erase_if(watched_, [this](const auto& entry) {
    if (is_alive(entry.second)) return false;
    // If this is lost, the controller asks again when the agent next registers.
    report_({entry.first});
    return true;
  });
  if (!watched_.empty()) check_.after(kSubmitterInterval, [this] { check(); });
}

}  // namespace bulkhead
