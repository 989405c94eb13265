// Stops a job's processes and its clocks, and lets them go on.
#include <algorithm>
#include <csignal>

#include "node/contain/processes.h"
#include "node/keeper/keeper.h"

namespace bulkhead {
namespace {

// For a program that catches SIGTSTP to stop work of its own elsewhere, as mpirun does.
constexpr std::chrono::milliseconds kNoticeOfSuspension(250);
constexpr std::chrono::seconds kLongestSigcontHandler(1);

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

void Keeper::continue_for_term(StepRun& run) {
  signal_step(run, SIGCONT);
  run.awaits_term = true;
  term_at_ = SteadyClock::now();
  term_by_ = std::min(term_by_, term_at_ + kLongestSigcontHandler);
}

// bash runs only one trap for signals that come together, so SIGTERM waits for the handlers of
// SIGCONT. It waits in all steps, or a script might see its step end, and exit, before its own
// came.
void Keeper::send_term_when_due() {
  const Instant now = SteadyClock::now();
  if (now < term_at_) return;
  const auto is_handling = [this](const auto& entry) {
    if (!entry.second.awaits_term || !entry.second.started) return false;
    const std::vector<pid_t> pids = compartment_.processes(entry.first);
    return std::any_of(pids.begin(), pids.end(),
                       [](pid_t pid) { return may_be_handling(pid, SIGCONT); });
  };
  term_at_ = now + kKillPause;
  if (now < term_by_ && std::any_of(steps_.begin(), steps_.end(), is_handling)) return;
  term_at_ = term_by_ = kNever;
  for (auto& [id, run] : steps_) {
    if (!std::exchange(run.awaits_term, false)) continue;
    // A helper that is still starting its tasks passes this on to them.
    if (run.first != 0 && id != kBatchStep) kill(run.first, SIGTERM);
    signal_step(run, SIGTERM);
  }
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
