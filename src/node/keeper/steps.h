// A job's steps on this node, its script among them: starts, signals, stops and closes them.
#pragma once

#include "node/keeper/children.h"
#include "node/keeper/exit_record.h"
#include "node/keeper/job_clock.h"
#include "node/keeper/step_signals.h"
#include "node/keeper/task_samples.h"

namespace bulkhead::node::inline keeper {

// Whether the job can take in a new process.
enum class Readiness : uint8_t { kStarting, kSuspended, kReady, kEnding };

inline Refusal step_is_not_running() {
  return {RefusalKind::kAlreadyEnded, "The step is not running"};
}

class Steps {
 public:
  // `take_alerts` is called as a step closes, so that srun hears of them with its end.
  Steps(const JobSetting& setting, const Phase& phase, Compartment& compartment, JobClock& clock,
        Children& children, ExitRecord& record, std::function<void()> take_alerts)
      : setting_(setting),
        phase_(phase),
        compartment_(compartment),
        clock_(clock),
        children_(children),
        record_(record),
        take_alerts_(std::move(take_alerts)),
        signals_(setting.job().id, compartment, runs_) {
    compartment.add_to_counts({[this] { return sample_tasks(runs_, compartment_); },
                               [this](std::string_view text) { take_samples(text); }});
  }

  bool job_has_begun() const { return phase_ != Phase::kStarting; }
  Readiness readiness() const;
  bool work_is_over() const;
  bool empty() const { return runs_.empty(); }
  const StepRun* find(StepId id) const;
  bool was_granted(StepId id) const {
    return id == kInteractiveStep ? had_interactive_step_ : id < next_grant_;
  }
  void take_samples(std::string_view samples) { take_task_samples(runs_, samples); }
  size_t count_internal() const;
  bool gave_up_killing() const { return gave_up_killing_; }

  void start_script();
  void grant(Step step);
  // The step must have been granted.
  void attach(SrunAttachment attachment);
  // `work` runs in a child that keeps only these descriptors.
  void start_internal(const std::vector<int>& descriptors, Instant deadline,
                      const std::function<void()>& work);

  // For the job's error output or, where it has no script, for the next srun that ends.
  void notify(const std::string& notice);
  // The same for a person's message, which a running srun prints at once.
  void pass_on_message(const std::string& text);
  void signal(const SignalAttempt& order);
  StepSignals& signals() { return signals_; }
  void resume();
  // Steps get SIGTERM, and KillWait to end in. Only the first reason counts.
  void end_job(const Outcome& why);
  // With no time to end in.
  void stop_all(const Outcome& why);

  void note_exit(StepId id, int wait_status);
  // Does what is due. Call it after any event, and at next_due().
  void advance();
  Instant next_due() const;

 private:
  void set_time_limit(StepId id, uint32_t minutes);
  void note_start(StepRun& run, const Result<>& started);
  void stop(StepRun& run, const Outcome& why, bool gently);
  void advance(StepRun& run, Instant now);
  bool awaits_srun(Instant now) const;
  bool clear(StepRun& run, Instant now);
  void close(StepRun& run, StepEvidence evidence);
  void tell_of_memory_kills(StepId id, const MemoryVerdict& verdict);

  const JobSetting& setting_;
  const Phase& phase_;
  Compartment& compartment_;
  JobClock& clock_;
  Children& children_;
  ExitRecord& record_;
  std::function<void()> take_alerts_;
  StepTable runs_;
  StepSignals signals_;
  StepId next_grant_ = 0;
  bool had_interactive_step_ = false;
  std::vector<std::string> notices_for_srun_;
  Instant sruns_done_by_;  // once the job's end has stopped their steps
  bool gave_up_killing_ = false;
};

}  // namespace bulkhead::node::inline keeper
