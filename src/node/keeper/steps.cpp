#include "node/keeper/steps.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/signals.h"
#include "base/text.h"
#include "model/step_outline.h"
#include "node/contain/processes.h"
#include "node/keeper/task.h"

namespace bulkhead::node::inline keeper {
namespace {

using std::chrono::seconds;

constexpr seconds kAttachPatience(300);  // srun may be waiting out a restart of the agent
constexpr seconds kSrunGrace(5);         // to write the last output of a step that was stopped
constexpr seconds kHelperGrace(2);       // to tell srun how the killed tasks ended

StepEvidence failed_launch(std::string error) {
  return {.wait_status = W_EXITCODE(1, 0), .launch_error = std::move(error)};
}

}  // namespace

Readiness Steps::readiness() const {
  if (record_.ending() || work_is_over()) return Readiness::kEnding;
  if (clock_.is_suspended()) return Readiness::kSuspended;
  return job_has_begun() ? Readiness::kReady : Readiness::kStarting;
}

bool Steps::work_is_over() const {
  const StepRun* script = find(kBatchStep);
  if (script != nullptr && script->first != 0) return false;
  // Steps that were told to stop get their time, even if the script has not waited for them.
  if (record_.ending()) return runs_.size() == runs_.count(kBatchStep);
  return job_has_begun() && setting_.has_batch_step();
}

const StepRun* Steps::find(StepId id) const {
  const auto found = runs_.find(id);
  return found == runs_.end() ? nullptr : &found->second;
}

size_t Steps::count_internal() const {
  return std::distance(runs_.lower_bound(kFirstInternalStep), runs_.lower_bound(kBatchStep));
}

void Steps::start_script() {
  StepRun& run = runs_[kBatchStep] = {{.id = kBatchStep}};
  run.began = clock_.so_far();
  note_start(run, run.start(setting_, compartment_, [&](int report) {
    if (setting_.foreground) run_foreground_command(setting_, report);
    run_batch_script(setting_, report);
  }));
}

void Steps::grant(Step step) {
  // Grants come in order, so a lower number is a repeat.
  const StepId id = step.id;
  if (id >= kFirstInternalStep) return;
  if (was_granted(id)) return set_time_limit(id, step.time_limit_minutes);
  if (!fill_in_outline(step)) return;
  had_interactive_step_ |= id == kInteractiveStep;
  if (id != kInteractiveStep) next_grant_ = id + 1;
  StepRun& run = runs_[id] = {std::move(step)};
  run.deadline = SteadyClock::now() + kAttachPatience;
  if (readiness() == Readiness::kReady) compartment_.expect_cell(id);
  if (readiness() == Readiness::kEnding)
    stop(run, record_.ending().value_or(plain_cancellation()), false);
}

void Steps::set_time_limit(StepId id, uint32_t minutes) {
  const auto found = runs_.find(id);
  if (found == runs_.end()) return;
  StepRun& run = found->second;
  if (std::exchange(run.step.time_limit_minutes, minutes) != minutes && run.started && !run.stopped)
    run.set_deadline(std::chrono::milliseconds(clock_.since(run.began).running_ms()));
}

void Steps::attach(SrunAttachment attachment) {
  Channel control(std::move(attachment.descriptors[0]));
  const auto found = runs_.find(attachment.message.request.step);
  if (found == runs_.end())
    return tell_srun(control,
                     {judge_step({.wait_status = SIGKILL, .stopped = plain_cancellation()})});
  StepRun& run = found->second;
  if (run.control) return;  // srun asked twice
  run.control = std::move(control);
  run.srun = attachment.message.pid;
  if (run.stopped) return;
  run.deadline = kNever;
  run.waiting = std::move(attachment);
  advance(run, SteadyClock::now());
}

void Steps::start_internal(const std::vector<int>& descriptors, Instant deadline,
                           const std::function<void()>& work) {
  StepId id = kFirstInternalStep;
  while (runs_.contains(id)) ++id;
  StepRun& run = runs_[id] = {.step = {.id = id}, .deadline = deadline};
  note_start(run, run.start(setting_, compartment_, [&](int /*report*/) {
    close_all_except(descriptors);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    unblock_signals();
    work();
    clear_descendants();
    _exit(0);
  }));
}

void Steps::note_start(StepRun& run, const Result<>& started) {
  if (!started) return close(run, failed_launch(started.error().message));
  children_.note_step_started();
}

void Steps::notify(const std::string& notice) {
  children_.tell_job("bulkhead: " + notice + "\n");
  if (!setting_.has_batch_step()) notices_for_srun_.push_back(notice);
}

void Steps::pass_on_message(const std::string& text) {
  constexpr size_t kMostKept = 16;
  const std::string message = printable(text);
  if (setting_.has_batch_step())
    return children_.tell_job(format("[{}] error: {}\n", format_timestamp(unix_now()), message));
  const bool is_told = !runs_.empty() && runs_.begin()->second.tell_helper({StepNotice{message}});
  if (!is_told && notices_for_srun_.size() < kMostKept) notices_for_srun_.push_back(message);
}

void Steps::signal(const SignalAttempt& order) {
  if (order.preempts) children_.reap();
  const bool to_everything = order.scope == SignalScope::kEverything;
  for (auto& [id, run] : runs_) {
    const bool in_scope =
        to_everything || run.is_script() == (order.scope == SignalScope::kBatchScript);
    if (run.is_internal() || (order.step ? *order.step != id : !in_scope)) continue;
    if (!order.signal) {
      stop(run, plain_cancellation(order.sender), false);
    } else if (!run.is_script() || to_everything) {
      if (order.preempts && run.first != 0 && !run.stopped) run.cut_by = preempted();
      signals_.send(run, *order.signal);
    } else if (run.first != 0) {
      if (order.preempts && !run.stopped) run.cut_by = preempted();
      kill(run.first, *order.signal);
    }
  }
}

void Steps::resume() {
  if (!clock_.is_suspended()) return;
  const auto pause = clock_.resume();
  for (auto& [id, run] : runs_) {
    if (run.deadline != kNever) run.deadline += pause;
  }
  signals_.send_to_every_process(SIGCONT);
}

void Steps::end_job(const Outcome& why) {
  children_.reap();  // what has ended by itself is not stopped
  if (readiness() == Readiness::kEnding) return;
  record_.set_ending(why);
  resume();
  if (!is_plain_exit(why) && !setting_.foreground) {
    children_.tell_job(cancellation_notice(format("JOB {}", setting_.job().id),
                                           setting_.share().node, why, unix_now()));
  }
  record_.draft().had_logins = !compartment_.login_processes().empty();
  // Tasks on other nodes die with their srun, so it stays for their KillWait. After these two ends
  // it might wait for a node that is gone, or that has not been told.
  const bool hurries = why.state == JobState::kNodeFail || why.state == JobState::kOutOfMemory;
  sruns_done_by_ =
      SteadyClock::now() + kSrunGrace + seconds(hurries ? 0 : setting_.policy().kill_wait_seconds);
  for (auto& [id, run] : runs_) stop(run, why, true);
}

void Steps::stop_all(const Outcome& why) {
  resume();
  for (auto& [id, run] : runs_) stop(run, why, false);
  advance();
}

void Steps::stop(StepRun& run, const Outcome& why, bool gently) {
  if (run.started && run.first == 0) return;
  if (!run.stopped) {
    run.stopped = why;
    if (gently) run.tell_helper({StepStopping{}});
    const std::optional<Outcome>& ending = record_.ending();
    if (ending && is_imposed(*ending)) run.cut_by = ending;
  }
  run.deadline = kNever;
  const seconds patience(gently && run.started ? setting_.policy().kill_wait_seconds : 0);
  run.kill_at = std::min(run.kill_at, SteadyClock::now() + patience);
  if (gently) signals_.begin_term(run);
}

void Steps::note_exit(StepId id, int wait_status) {
  StepRun& run = runs_.at(id);
  run.first = 0;
  run.wait_status = wait_status;
}

Instant Steps::next_due() const {
  Instant due = signals_.next_due();
  for (const auto& [id, run] : runs_)
    due = std::min({due, clock_.is_suspended() ? kNever : run.deadline, run.kill_at});
  return due;
}

void Steps::advance() {
  signals_.send_term_when_due();
  const Instant now = SteadyClock::now();
  for (auto next = runs_.begin(); next != runs_.end();) advance((next++)->second, now);
  compartment_.remove_closed_cells();
}

void Steps::advance(StepRun& run, Instant now) {
  if (now >= run.deadline && !clock_.is_suspended()) {
    const Outcome timeout{.state = JobState::kTimeout, .cause = Cause::kTimeLimit};
    run.reached_limit = run.started && !run.stopped;
    stop(run, run.started ? timeout : plain_cancellation(), true);
  }
  if (run.started) {
    // The script's leftovers include the srun of each step, so they go last.
    if (run.first == 0 && run.is_script() && runs_.size() > 1) {
      run.kill_at = kNever;
    } else if (run.first == 0 && run.is_script() && awaits_srun(now)) {
      run.kill_at = now + kKillPause;
    } else if ((run.first == 0 || SteadyClock::now() >= run.kill_at) && clear(run, now)) {
      close(run, {});
    }
  } else if (run.stopped && run.stopped->cause == Cause::kProlog) {
    close(run, failed_launch(run.stopped->explanation));
  } else if (run.stopped) {
    close(run, {.wait_status = SIGKILL, .stopped = run.stopped});
  } else if (run.waiting && readiness() == Readiness::kReady) {
    run.began = clock_.so_far();
    note_start(run, run.start_helper(setting_, compartment_));
  }
}

bool Steps::awaits_srun(Instant now) const {
  return now < sruns_done_by_ && std::ranges::any_of(compartment_.processes(kBatchStep), is_srun);
}

// One round of killing. Returns whether the step can be closed.
bool Steps::clear(StepRun& run, Instant now) {
  const std::vector<pid_t> left =
      children_.may_have_any() ? compartment_.processes(run.step.id) : std::vector<pid_t>();
  if (run.first == 0 && left.empty()) {
    children_.reap();  // so that the last to die are counted
    return true;
  }
  if (run.killing_since == kNever) {
    run.killing_since = now;
    if (run.first == 0 && !run.stopped)
      add_leftover(record_.draft().leftovers,
                   {LeftoverKind::kProcesses, left.size(), 0, name_processes(left)});
  }
  const auto spent = now - run.killing_since;
  if (run.first != 0 && run.is_sruns() && spent < kHelperGrace) {
    signals_.send(run, SIGKILL);
  } else {
    if (run.is_script() && runs_.size() == 1) compartment_.kill_everything();
    compartment_.kill_cell(run.step.id);
  }
  run.kill_at = now + std::clamp<SteadyClock::duration>(spent / 4, kKillPause, seconds(1));
  if (spent < seconds(setting_.policy().unkillable_seconds) + kHelperGrace) return false;
  if (run.first != 0) run.wait_status = SIGKILL;
  return gave_up_killing_ = true;
}

// Slurm's line, by which workflow tools know to try again with more memory.
void Steps::tell_of_memory_kills(StepId id, const MemoryVerdict& verdict) {
  if (!verdict.blames_job || setting_.foreground) return;
  const std::string line = format(
      "error: Detected {} oom_kill event{} in StepId={}.{}. Some of the step tasks have been OOM "
      "Killed.",
      verdict.kills, verdict.kills == 1 ? "" : "s", setting_.job().id, step_name(id));
  if (id == kBatchStep) return children_.tell_job(format("slurmstepd: {}\n", line));
  notices_for_srun_.push_back(line);
}

// `evidence` is for a step that has not started.
void Steps::close(StepRun& run, StepEvidence evidence) {
  const StepId id = run.step.id;
  if (run.is_internal()) {
    if (run.started) compartment_.close_cell(id, false);
    runs_.erase(id);
    return;
  }
  const Duration duration = run.started ? clock_.since(run.began) : Duration();
  if (run.started) {
    evidence = run.finish(compartment_);
    evidence.has_other_nodes = (run.is_script() ? setting_.shares() : run.step.shares).size() > 1;
    evidence.seconds = static_cast<int64_t>(duration.running_ms() / 1000);
    if (evidence.wait_status != 0 || !run.is_script()) take_alerts_();
    evidence.hit_process_limit = compartment_.hit_process_limit();
    if (evidence.strays) add_leftover(record_.draft().leftovers, *evidence.strays);
    merge_usage(record_.draft().usage, evidence.usage);
    run.tasks.add_to(evidence.usage, run.step, setting_.share().node);
  }
  if (evidence.memory) tell_of_memory_kills(id, *evidence.memory);
  evidence.is_batch = run.is_script();
  evidence.job = &setting_.spec();
  const Outcome outcome = judge_step(evidence);
  StepEnded ended{attempt_of(setting_.job()),
                  id,
                  unix_now(),
                  outcome,
                  evidence.usage,
                  duration,
                  outcome.state == JobState::kNodeFail ? outcome : run.cut_by};
  if (run.stopped && run.srun != 0 && record_.ending())
    sruns_done_by_ = std::max(sruns_done_by_, SteadyClock::now() + kSrunGrace);
  std::optional<Channel> control = std::move(run.control);
  runs_.erase(id);
  if (evidence.is_batch)
    return record_.note_script(std::move(ended), clock_.so_far(), evidence.wait_status);
  record_.note_step(std::move(ended), evidence.memory.has_value());
  if (control) tell_srun(*control, {outcome, std::exchange(notices_for_srun_, {})});
  if (evidence.memory && !evidence.memory->blames_job && setting_.spec().kind == JobKind::kBatch)
    end_job(outcome);
}

}  // namespace bulkhead::node::inline keeper
