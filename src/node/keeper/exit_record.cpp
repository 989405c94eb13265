#include "node/keeper/exit_record.h"

#include <unistd.h>

#include <algorithm>

#include "node/keeper/ending.h"
#include "wire/codec.h"

namespace bulkhead::node::inline keeper {

Result<> SpoolNotes::note(const SpoolRecord& record) {
  if (!entry_) return {};
  const std::string bytes = framed(encode(record));
  Result<> written = write_all(entry_.get(), bytes);
  if (written) {
    lasting_size_ = size_ += static_cast<off_t>(bytes.size());
  } else if (ftruncate(entry_.get(), size_) != 0) {
    // Half a note would hide all later ones.
    return fail_errno("cannot mend the job's spool entry");
  }
  return written;
}

void SpoolNotes::note_step(const StepEnded& step, bool is_only_one) {
  // A job may run millions of steps.
  constexpr off_t kMostBytesOfSteps = 256 << 10;
  if (is_only_one && size_ - lasting_size_ > kMostBytesOfSteps &&
      ftruncate(entry_.get(), lasting_size_) == 0) {
    size_ = lasting_size_;
  }
  const off_t lasting = lasting_size_;
  (void)note({step});
  lasting_size_ = lasting;
}

void ExitRecord::fail_launch(const Error& error) {
  ending_ = {setting_.foreground ? JobState::kFailed : JobState::kNodeFail, 1, 0,
             Cause::kLaunchFailure, error.message};
  draft_.never_began = true;
}

void ExitRecord::note_step(StepEnded step, bool was_killed_for_memory) {
  highest_step_exit_ = std::max(highest_step_exit_, step.outcome.exit_code);
  if (was_killed_for_memory) step_memory_kill_ = step.outcome;
  spool_.note_step(step, uplink_.unacknowledged_steps().empty());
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
  return judge_share(script_ ? script_->outcome : Outcome(), ending_, step_memory_kill_);
}

void ExitRecord::report(std::vector<std::string> guarantees,
                        const std::vector<std::string>& warnings) {
  draft_.attempt = attempt_of(setting_.job());
  draft_.outcome = outcome();
  for (const auto& [id, step] : uplink_.unacknowledged_steps()) draft_.steps.push_back(step);
  if (script_) draft_.steps.push_back(*script_);
  draft_.memory_limit_bytes = setting_.plan.memory.job_limit;
  draft_.guarantees = std::move(guarantees);
  draft_.warnings.insert(draft_.warnings.begin(), warnings.begin(), warnings.end());
  is_spooled_ = spool_.note({draft_}).has_value();
  uplink_.report(draft_);
}

}  // namespace bulkhead::node::inline keeper
