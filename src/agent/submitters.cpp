#include "agent/submitters.h"

#include <cerrno>
#include <csignal>

#include "contain/processes.h"

namespace bulkhead {
namespace {

constexpr std::chrono::milliseconds kSubmitterInterval(500);
constexpr int64_t kClockTolerance = 600;  // seconds by which the clock may have been set since

bool is_alive(const WatchSubmitter& watch) {
  // A process in a PID namespace that we cannot see into has the id 0.
  if (watch.pid <= 0) return true;
  const auto process = read_process(watch.pid);
  if (!process) return kill(watch.pid, 0) == 0 || errno != ESRCH;
  return process->state != 'Z' && process->start_time <= watch.alive_at + kClockTolerance;
}

}  // namespace

void Submitters::watch(const WatchSubmitter& submitter) {
  if (watched_.empty()) check_.after(kSubmitterInterval, [this] { check(); });
  watched_[submitter.job] = submitter;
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
