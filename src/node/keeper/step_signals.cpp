#include "node/keeper/step_signals.h"

#include <algorithm>
#include <csignal>

#include "node/contain/processes.h"

namespace bulkhead::node::inline keeper {

bool is_srun(pid_t pid) {
  const std::optional<ProcessStatus> process = read_status(pid);
  return process && process->name == "srun";
}

// srun would pass the signal on, and its tasks would get it twice. One that has no tasks here may
// be another job's, so it is told whose signal this is.
void StepSignals::send(const StepRun& run, int signal) const {
  if (!run.started) return;
  for (const pid_t pid : compartment_.processes(run.step.id)) {
    const auto is_its_step = [&](const auto& other) { return other.second.srun == pid; };
    if (signal != SIGKILL && std::ranges::any_of(runs_, is_its_step)) continue;
    if (signal != SIGKILL && is_srun(pid)) {
      sigqueue(pid, signal, {.sival_int = static_cast<int>(job_)});
    } else {
      kill(pid, signal);
    }
  }
}

// Parents stop first and go on last, so that no shell sees its children stopped.
void StepSignals::send_to_every_process(int signal) const {
  const auto signal_each = [&](std::vector<pid_t> pids) {
    if (signal == SIGCONT) std::ranges::reverse(pids);
    for (const pid_t pid : pids) kill(pid, signal);
  };
  for (const auto& [id, run] : runs_) {
    if (run.started) signal_each(compartment_.processes(id));
  }
  signal_each(compartment_.login_processes());
}

void StepSignals::send_warnings_when_due(const JobClock& clock) {
  for (auto& [id, run] : runs_) {
    const uint32_t seconds = run.warning.seconds_before;
    if (run.warning.signal != 0 &&
        (clock.ends_within(seconds) ||
         SteadyClock::now() + std::chrono::seconds(seconds) >= run.deadline)) {
      send(run, std::exchange(run.warning.signal, 0));
    }
  }
}

void StepSignals::begin_term(StepRun& run) {
  // A busy process with a handler cannot be told from one that is inside it.
  constexpr std::chrono::seconds kLongestSigcontHandler(1);
  // Tasks that were never let go must not get to run now.
  if (run.awaits_debugger) send(run, SIGTERM);
  send(run, SIGCONT);
  run.awaits_term = true;
  term_at_ = SteadyClock::now();
  term_by_ = std::min(term_by_, term_at_ + kLongestSigcontHandler);
}

// bash runs only one trap for signals that come together, so SIGTERM waits for the handlers of
// SIGCONT. It waits in all steps, or a script might see its step end, and exit, before its own
// came.
void StepSignals::send_term_when_due() {
  const Instant now = SteadyClock::now();
  if (now < term_at_) return;
  const auto is_handling = [this](const auto& entry) {
    return entry.second.awaits_term && entry.second.started &&
           std::ranges::any_of(compartment_.processes(entry.first),
                               [](pid_t pid) { return may_be_handling(pid, SIGCONT); });
  };
  term_at_ = now + kKillPause;
  if (now < term_by_ && std::ranges::any_of(runs_, is_handling)) return;
  term_at_ = term_by_ = kNever;
  for (auto& [id, run] : runs_) {
    if (!std::exchange(run.awaits_term, false)) continue;
    // A helper that is still starting its tasks passes this on to them.
    if (run.first != 0 && !run.is_script()) kill(run.first, SIGTERM);
    send(run, SIGTERM);
  }
}

}  // namespace bulkhead::node::inline keeper
