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
  if (clock_.is_suspended() || ending_ || work_is_over()) return;
  clock_.suspend();
  signal_every_process(SIGTSTP);
  next_tick_ = SteadyClock::now() + kNoticeOfSuspension;
}

void Keeper::resume() {
  if (!clock_.is_suspended()) return;
  const auto pause = clock_.resume();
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
