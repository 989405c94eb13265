// Stops a job's processes and its clocks, and lets them go on.
#include <algorithm>
#include <csignal>

#include "keeper/keeper.h"

namespace bulkhead {
namespace {

// For a program that catches SIGTSTP to stop work of its own elsewhere, as mpirun does.
constexpr std::chrono::milliseconds kNoticeOfSuspension(250);

}  // namespace

void Keeper::suspend() {
  if (suspended_since_ || ending_ || work_is_over()) return;
  suspended_since_ = SteadyClock::now();
  signal_every_process(SIGTSTP);
  next_tick_ = *suspended_since_ + kNoticeOfSuspension;
}

void Keeper::resume() {
  if (!suspended_since_) return;
  const auto pause = SteadyClock::now() - *std::exchange(suspended_since_, std::nullopt);
  for (auto& [id, run] : steps_) {
    if (run.deadline != kNever) run.deadline += pause;
  }
  signal_every_process(SIGCONT);
}

// Parents stop first and go on last, so that no shell sees its children stopped.
void Keeper::signal_every_process(int signal) const {
  const auto signal_each = [&](std::vector<pid_t> pids) {
    if (signal == SIGCONT) std::reverse(pids.begin(), pids.end());
    for (const pid_t pid : pids) kill(pid, signal);
  };
  for (const auto& [id, run] : steps_) {
    if (run.started) signal_each(compartment_.processes(id));
  }
  signal_each(compartment_.login_processes());
}

}  // namespace bulkhead
