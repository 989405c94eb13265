#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/signals.h"
#include "base/text.h"
#include "model/early_outcome.h"
#include "node/contain/processes.h"
#include "node/keeper/job_gpus.h"
#include "node/keeper/keeper.h"
#include "node/keeper/step_helper.h"
#include "node/keeper/task.h"
#include "wire/codec.h"
#include "wire/unix_socket.h"

namespace bulkhead {
namespace {

using std::chrono::seconds;

constexpr seconds kAttachPatience(300);  // srun may be waiting out a restart of the agent
constexpr seconds kHelperGrace(2);       // to tell srun how the killed tasks ended
constexpr uint32_t kLongestStepMinutes = 50'000'000;  // a century: more would overflow the clock
constexpr size_t kSrunDescriptors = 4;
constexpr size_t kMostEarlyAttachments = 256;

const Outcome kCancelled{.state = JobState::kCancelled, .cause = Cause::kCancelled};

// A helper's is a socket, so that viewers can be passed to it.
Result<Pipe> make_report_line(bool for_helper) {
  if (!for_helper) return make_pipe();
  BH_LET(auto ends, make_socket_pair());
  return Pipe{std::move(ends.first), std::move(ends.second)};
}

StepReport read_reports(const Fd& pipe) {
  char block[8192];
  const std::string_view bytes(block, std::max<ssize_t>(0, read(pipe.get(), block, sizeof block)));
  StepReport all;
  for (const std::string_view payload : unframe(bytes)) {
    StepReport report = decode<StepReport>(payload).value_or(StepReport());
    if (report.launch_error.empty()) report.launch_error = all.launch_error;
    all = std::move(report);
  }
  return all;
}

void tell_srun(Channel& control, const StepOver& last_word) {
  control.queue(encode(StepControl{last_word}));
  control.flush();
}

}  // namespace

void Keeper::start_batch_step() {
  StepRun& run = steps_[kBatchStep] = {{.id = kBatchStep}};
  start_step(run, std::nullopt, [&](int report) {
    if (setting_.foreground) run_foreground_command(setting_, report);
    run_batch_script(setting_, report);
  });
}

void Keeper::grant(Step step) {
  // Grants come in order, so a lower number is a repeat.
  const StepId id = step.id;
  if (id < next_grant_ || id >= kFirstChore) return;
  next_grant_ = id + 1;
  StepRun& run = steps_[id] = {std::move(step)};
  run.deadline = SteadyClock::now() + kAttachPatience;
  if (ending_ || work_is_over()) stop_step(run, ending_.value_or(kCancelled), false);
  if (auto early = early_attachments_.extract(id)) attach(std::move(early.mapped()));
}

void Keeper::attach(Attachment attachment) {
  const AttachFor& message = attachment.message;
  const AttachStep& request = message.request;
  std::vector<Fd>& fds = attachment.descriptors;
  if (!setting_.serves(message.uid)) return answer(message.client, access_denied());
  if (fds.size() != kSrunDescriptors || request.command.empty() || request.step >= kFirstChore ||
      early_attachments_.size() >= kMostEarlyAttachments) {
    return answer(message.client, Refusal{.message = "The request to start a step is malformed"});
  }
  if (request.step >= next_grant_) {
    early_attachments_[request.step] = std::move(attachment);
    return;
  }
  answer(message.client, Changed{});
  const auto found = steps_.find(request.step);
  if (found == steps_.end()) {
    Channel control(std::move(fds[0]));
    return tell_srun(control, {judge_step({.wait_status = SIGKILL, .stopped = kCancelled})});
  }
  StepRun& run = found->second;
  if (run.control) return;  // srun asked twice
  run.control.emplace(std::move(fds[0]));
  run.srun = message.pid;
  if (run.stopped) return;
  run.deadline = kNever;
  run.waiting = std::move(attachment);
  if (may_start_steps()) start_helper(run);
}

void Keeper::start_helper(StepRun& run) {
  const Attachment attachment = *std::exchange(run.waiting, std::nullopt);
  const AttachStep& request = attachment.message.request;
  const std::vector<Fd>& fds = attachment.descriptors;
  run.warning = request.warning;
  const auto share =
      std::find_if(run.step.shares.begin(), run.step.shares.end(),
                   [&](const NodeShare& s) { return s.node == setting_.share().node; });
  start_step(run, setting_.limit_for(share->memory_mb), [&](int report) {
    run_step_helper(setting_, {run.step, request, run.control->fd(), fds[1].get(), fds[2].get(),
                               fds[3].get(), report});
  });
}

void Keeper::start_step(StepRun& run, std::optional<uint64_t> memory_limit,
                        const std::function<void(int report)>& child) {
  const auto start = [&]() -> Result<> {
    BH_LET(Pipe report, make_report_line(run.step.id < kFirstChore));
    const int report_end = report.write_end.get();
    const auto abandon = [&](const Error& error) { abandon_launch(report_end, error); };
    const std::vector<std::string> hidden = files_hidden_from_step(setting_, run.step);
    BH_LET(run.first, compartment_.open_cell(run.step.id, memory_limit, run.step.id != kBatchStep,
                                             abandon, hidden));
    if (run.first == 0) child(report_end);
    run.report = std::move(report.read_end);
    set_nonblocking(run.report.get());
    return {};
  };
  run.began = clock_.so_far();
  const uint32_t minutes = run.step.time_limit_minutes;
  run.deadline =
      minutes == kNoTimeLimit
          ? kNever
          : SteadyClock::now() + std::chrono::minutes(std::min(minutes, kLongestStepMinutes));
  if (const Result<> started = start(); !started) {
    return close_step(run, {.wait_status = 1 << 8, .launch_error = started.error().message});
  }
  run.started = has_children_ = true;
}

// srun would pass the signal on, and its tasks would get it twice.
void Keeper::signal_step(const StepRun& run, int signal) const {
  if (!run.started) return;
  for (const pid_t pid : compartment_.processes(run.step.id)) {
    const auto is_srun = [&](const auto& other) { return other.second.srun == pid; };
    if (signal == SIGKILL || std::none_of(steps_.begin(), steps_.end(), is_srun)) kill(pid, signal);
  }
}

void Keeper::stop_step(StepRun& run, const Outcome& why, bool gently) {
  if (run.started && run.first == 0) return;
  if (!run.stopped) {
    run.stopped = why;
    if (ending_ && is_imposed(*ending_)) run.cut_by = ending_;
  }
  run.deadline = kNever;
  const seconds patience = gently ? seconds(setting_.policy().kill_wait_seconds) : seconds(0);
  run.kill_at = std::min(run.kill_at, SteadyClock::now() + (run.started ? patience : seconds(0)));
  if (gently) continue_for_term(run);
}

void Keeper::advance_steps() {
  send_term_when_due();
  const Instant now = SteadyClock::now();
  for (auto next = steps_.begin(); next != steps_.end();) {
    const StepId id = next->first;
    StepRun& run = (next++)->second;
    if (now >= run.deadline && !clock_.is_suspended()) {
      stop_step(run,
                run.started ? Outcome{JobState::kTimeout, 0, 0, Cause::kTimeLimit} : kCancelled,
                true);
    }
    if (!run.started) {
      if (run.stopped && run.stopped->cause == Cause::kProlog) {
        close_step(run, {.wait_status = 1 << 8, .launch_error = run.stopped->explanation});
      } else if (run.stopped) {
        close_step(run, {.wait_status = SIGKILL, .stopped = run.stopped});
      } else if (run.waiting && may_start_steps()) {
        start_helper(run);
      }
      continue;
    }
    // The script's leftovers include the srun of each step, so they go last.
    const bool is_over = run.first == 0 && (id != kBatchStep || steps_.size() == 1);
    if (!is_over && SteadyClock::now() < run.kill_at) continue;
    if (!is_over && run.first == 0) {
      run.kill_at = kNever;
      continue;
    }
    if (clear_step(run, now))
      close_step(run, {.wait_status = run.wait_status, .stopped = run.stopped});
  }
}

// One round of killing. Returns whether the step can be closed.
bool Keeper::clear_step(StepRun& run, Instant now) {
  const StepId id = run.step.id;
  const std::vector<pid_t> left = has_children_ ? compartment_.processes(id) : std::vector<pid_t>();
  if (run.first == 0 && left.empty()) {
    reap();  // so that the last to die are counted
    return true;
  }
  if (run.killing_since == kNever) {
    run.killing_since = now;
    if (run.first == 0 && !run.stopped) {
      add_leftover(record_.leftovers,
                   {LeftoverKind::kProcesses, left.size(), 0, name_processes(left)});
    }
  }
  const auto spent = now - run.killing_since;
  if (run.first != 0 && id < kFirstChore && spent < kHelperGrace) {
    signal_step(run, SIGKILL);
  } else {
    if (id == kBatchStep && steps_.size() == 1) compartment_.kill_everything();
    compartment_.kill_cell(id);
  }
  run.kill_at = now + std::clamp<SteadyClock::duration>(spent / 4, kKillPause, seconds(1));
  if (spent < seconds(setting_.policy().unkillable_seconds) + kHelperGrace) return false;
  if (run.first != 0) run.wait_status = SIGKILL;
  gave_up_killing_ = true;
  return true;
}

void Keeper::close_step(StepRun& run, StepEvidence evidence) {
  const StepId id = run.step.id;
  if (is_chore(id)) {
    if (run.started) compartment_.close_cell(id, false);
    steps_.erase(id);
    return;
  }
  evidence.is_batch = id == kBatchStep;
  evidence.job = &setting_.spec();
  const Duration duration = run.started ? clock_.since(run.began) : Duration();
  if (run.started) {
    StepReport report = read_reports(run.report);
    evidence.launch_error = printable(report.launch_error);
    evidence.wait_status = report.wait_status.value_or(evidence.wait_status);
    if (report.cancelled && !evidence.stopped) evidence.stopped = kCancelled;
    if (report.strays && !evidence.stopped) add_leftover(record_.leftovers, *report.strays);
    CellReport cell = compartment_.close_cell(
        id, !evidence.stopped && shell_status_of(evidence.wait_status) == 128 + SIGKILL);
    evidence.memory = std::move(cell.verdict);
    evidence.usage = to_usage(cell.usage);
    const bool speaks_of_job = evidence.is_batch && (evidence.wait_status != 0 || evidence.stopped);
    evidence.peak_bytes =
        (speaks_of_job ? compartment_.read_meter() : cell.usage.memory).most_need();
    evidence.has_other_nodes =
        (evidence.is_batch ? setting_.job().run->shares : run.step.shares).size() > 1;
    if (evidence.wait_status != 0 || !evidence.is_batch) act_on(compartment_.take_alerts());
    evidence.hit_process_limit = compartment_.hit_process_limit();
    evidence.seconds = static_cast<int64_t>(duration.running_ms() / 1000);
    merge_usage(record_.usage, evidence.usage);
  }
  StepEnded ended{attempt_of(setting_.job()),
                  id,
                  unix_now(),
                  judge_step(evidence),
                  evidence.usage,
                  duration,
                  run.cut_by};
  const Outcome outcome = ended.outcome;
  if (outcome.state == JobState::kNodeFail) ended.cut_by = outcome;
  spool_.note_step(ended, !evidence.is_batch && !uplink_.has_unacknowledged_steps());
  std::optional<Channel> control = std::move(run.control);
  steps_.erase(id);
  if (evidence.is_batch) {
    batch_end_ = std::move(ended);
    script_duration_ = clock_.so_far();
    script_status_ = evidence.wait_status;
    (void)spool_.note({script_end()});
    return;
  }
  uplink_.report(std::move(ended));
  if (control) tell_srun(*control, {outcome, std::exchange(notices_for_srun_, {})});
  if (!evidence.memory) return;
  step_memory_kill_ = outcome;
  if (!evidence.memory->blames_job && setting_.spec().kind == JobKind::kBatch) end(outcome);
}

StepEnded Keeper::script_end() const {
  return {attempt_of(setting_.job()),
          kWholeJob,
          batch_end_->end_time,
          job_outcome(),
          {},
          script_duration_};
}

}  // namespace bulkhead
