#include "tools/sim/faults/ground_truth.h"
#include "model/het_job.h"

#include <cstdlib>

namespace bulkhead::tools::inline sim {
namespace {

bool is_named_in(const std::set<JobId>& ids, const Job& job) {
  return ids.contains(job.id) || ids.contains(order_of(job));
}

std::string describe_truth(const TrueWork& work) {
  if (!work.began) return "never began";
  if (work.ended_well()) return format("ended by itself as {}", state_name(work.own_end->state));
  return work.cuts.empty() ? "still runs"
                           : format("was cut short as {}", state_name(*work.cuts.begin()));
}

}  // namespace

std::string attempt_text(AttemptId attempt) {
  return format("job {} attempt {}", attempt.job, attempt.number);
}

Result<> GroundTruth::check_final_record(const Job& job, bool is_last_word) {
  if (!job.run || is_companion(job)) return {};  // the work is its leader's
  const TrueWork& work = work_[attempt_of(job)];
  const std::string name = attempt_text(attempt_of(job));
  const bool was_out_of_sight = work.had_silent_node || work.lost_its_spool;
  const bool cannot_know = work.lost_its_spool || (work.had_silent_node && !is_last_word);
  bool is_true = false;
  if (job.state == JobState::kCompleted || job.state == JobState::kFailed) {
    is_true = work.ended_well() && work.own_end->state == job.state &&
              work.own_end->exit_code == job.outcome->exit_code;
  } else if (work.ended_well()) {
    is_true = cannot_know;
  } else {
    is_true = !work.began || was_out_of_sight || work.cuts.contains(job.state) ||
              (job.state == JobState::kCancelled && is_named_in(cancelled_, job));
  }
  if (!is_true)
    return fail("false record: {} is {}, but {}", name, state_name(job.state),
                describe_truth(work));

  if (job.end_time < job.run->start_time || job.run->start_time < job.submit_time)
    return fail("false time: the times of {} are out of order", name);
  const std::optional<int64_t> ran = work.began ? work.ran_seconds : 0;
  const int64_t billed = elapsed_seconds(job, job.end_time);
  // A launch that was lost with its silent node is never heard of again.
  if (!ran || cannot_know || (!work.began && was_out_of_sight) || std::abs(billed - *ran) <= 1)
    return {};
  return fail("false time: {} ran for {} s, and is billed {} s", name, *ran, billed);
}

Result<> GroundTruth::check_new_start(const Job& job, const ModelStore& store) const {
  const Job* before = job.attempt > 0 ? store.find({job.id, job.attempt - 1}) : nullptr;
  if (before == nullptr || before->state != JobState::kCompleted || is_companion(job) ||
      is_named_in(requeued_, job))
    return {};
  return fail("run again: {} started, and the one before is COMPLETED",
              attempt_text(attempt_of(job)));
}

}  // namespace bulkhead::tools::inline sim
