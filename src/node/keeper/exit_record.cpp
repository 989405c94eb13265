#include "node/keeper/exit_record.h"

#include "model/early_outcome.h"
#include "node/keeper/ending.h"

namespace bulkhead::node::inline keeper {

void ExitRecord::fail_launch(const Error& error) {
  ending_ = {setting_.foreground ? JobState::kFailed : JobState::kNodeFail, 1, 0,
             Cause::kLaunchFailure, error.message};
  draft_.never_began = true;
}

void ExitRecord::note_step(StepEnded step, bool was_killed_for_memory) {
  if (was_killed_for_memory) step_memory_kill_ = step.outcome;
  spool_.note_step(step, !uplink_.has_unacknowledged_steps());
  uplink_.report(std::move(step));
}

void ExitRecord::note_script(StepEnded script, Duration lasted, int wait_status) {
  spool_.note_step(script, false);
  draft_.end_time = script.end_time;
  draft_.duration = lasted;
  script_ = std::move(script);
  script_status_ = wait_status;
  (void)spool_.note({whole_job()});
}

StepEnded ExitRecord::whole_job() const {
  return {attempt_of(setting_.job()), kWholeJob, draft_.end_time, outcome(), {}, draft_.duration};
}

void ExitRecord::report_script_end() const {
  if (script_) uplink_.report(whole_job());
}

Outcome ExitRecord::outcome() const {
  return judge_job(script_ ? script_->outcome : Outcome(), ending_, step_memory_kill_);
}

void ExitRecord::report(std::vector<std::string> guarantees,
                        const std::vector<std::string>& warnings) {
  draft_.attempt = attempt_of(setting_.job());
  draft_.outcome = outcome();
  draft_.steps = uplink_.unacknowledged_steps();
  if (script_) draft_.steps.push_back(*script_);
  draft_.memory_limit_bytes = setting_.plan.memory.job_limit;
  draft_.guarantees = std::move(guarantees);
  draft_.warnings.insert(draft_.warnings.begin(), warnings.begin(), warnings.end());
  is_spooled_ = spool_.note({draft_}).has_value();
  uplink_.report(draft_);
}

}  // namespace bulkhead::node::inline keeper
