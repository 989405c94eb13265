#include "control/store/records.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "control/store/schema.h"
#include "model/lists.h"
#include "wire/codec.h"

namespace bulkhead::control::inline store {
namespace {

enum JobColumn : uint8_t {
  kJobKey,
  kJobArray,
  kJobTask,
  kJobOwner,
  kJobState,
  kJobStart,
  kJobEnd,
  kJobRecord,
  kJobSubmission
};
enum StepColumn : uint8_t { kStepKey, kStepNumber, kStepEnd, kStepRecord };

constexpr const char* kUnknownNode = "unknown";
constexpr const char* kDamagedName = "(damaged record)";

NodeShare unknown_share() { return {.node = kUnknownNode, .released = true}; }

// A message holds its texts as they are.
bool may_hold_any(std::string_view record, const std::vector<std::string>& texts) {
  // With more, to search costs as much as to decode.
  constexpr size_t kMostTexts = 8;
  if (texts.empty() || texts.size() > kMostTexts) return true;
  // Takes the two cases of a letter as one, and some other bytes too.
  const auto are_alike = [](char a, char b) { return (a | 0x20) == (b | 0x20); };
  return std::ranges::any_of(texts, [&](const std::string& text) {
    return text.empty() || text == kUnknownNode ||
           std::search(record.begin(), record.end(), text.begin(), text.end(), are_alike) !=
               record.end();
  });
}

StepId step_id_in(const Row& row) {
  return row.number(kStepNumber) < 0 ? kBatchStep : static_cast<StepId>(row.number(kStepNumber));
}

}  // namespace

Outcome damaged_outcome(JobState state) {
  return {.state = state,
          .exit_code = state == JobState::kCompleted ? 0U : 1U,
          .cause = Cause::kDamagedRecord,
          .explanation =
              "Its record in the store is damaged, so its request, its exit status and "
              "its usage are unknown."};
}

// Most damage leaves bytes that are no message, or that disagree with the other columns.
std::optional<Job> sound_job_in(const Row& row) {
  std::optional<Job> job = decode<Job>(row.bytes(kJobRecord));
  const bool is_sound = job && row_key(attempt_of(*job)) == row.number(kJobKey) &&
                        job->spec->uid == row.number(kJobOwner) &&
                        static_cast<int64_t>(job->state) == row.number(kJobState) &&
                        family_of(*job) == row.number(kJobArray) &&
                        (job->run ? job->run->start_time : 0) == row.number(kJobStart) &&
                        (job->end_time == 0) == (row.number(kJobEnd) == 0);
  if (!is_sound) job.reset();
  return job;
}

std::optional<Step> sound_step_in(const Row& row) {
  std::optional<Step> step = decode<Step>(row.bytes(kStepRecord));
  if (step && (row_key(step->attempt) != row.number(kStepKey) || step->id != step_id_in(row) ||
               step->end_time != row.number(kStepEnd))) {
    step.reset();
  }
  return step;
}

Job job_in(const Row& row) {
  if (std::optional<Job> sound = sound_job_in(row)) return std::move(*sound);
  const AttemptId attempt = attempt_at(row.number(kJobKey));
  const auto uid = static_cast<UserId>(row.number(kJobOwner));
  Job job{.id = attempt.job,
          .attempt = attempt.number,
          .state = static_cast<JobState>(row.number(kJobState)),
          .submit_time = row.number(kJobSubmission),
          .eligible_time = row.number(kJobSubmission),
          .end_time = row.number(kJobEnd),
          .spec = std::make_shared<JobSpec>(
              JobSpec{.uid = uid, .user = std::to_string(uid), .name = kDamagedName})};
  if (!holds(all_job_states(), job.state)) job.state = JobState::kFailed;
  if (const int64_t task = row.number(kJobTask); task != kNoSingleTask) {
    job.array.emplace() = {static_cast<JobId>(row.number(kJobArray)),
                           IndexSet::of({static_cast<uint32_t>(task)})};
  }
  if (const UnixTime start = row.number(kJobStart); start != 0)
    job.run.emplace() = {.start_time = start,
                         .allocation = {.shares = {unknown_share()}, .node_list = kUnknownNode}};
  if (job.end_time != 0) job.outcome.emplace() = damaged_outcome(job.state);
  return job;
}

Step step_in(const Row& row) {
  if (std::optional<Step> sound = sound_step_in(row)) return std::move(*sound);
  Step step{.attempt = attempt_at(row.number(kStepKey)),
            .id = step_id_in(row),
            .name = kDamagedName,
            .shares = {unknown_share()},
            .start_time = row.number(kStepEnd),
            .end_time = row.number(kStepEnd)};
  if (step.end_time != 0) step.outcome = damaged_outcome(JobState::kFailed);
  return step;
}

bool may_pass(const JobFilter& filter, const Row& row) {
  const std::string_view record = row.bytes(kJobRecord);
  return may_hold_any(record, filter.accounts) && may_hold_any(record, filter.nodes);
}

EndedJob ended_job_in(const Row& row) {
  if (row.number(kJobTask) == kNoSingleTask) return summarise_ended(job_in(row));
  return {attempt_at(row.number(kJobKey)).job, static_cast<JobId>(row.number(kJobArray)),
          IndexSet::of({static_cast<uint32_t>(row.number(kJobTask))}), row.number(kJobStart),
          static_cast<JobState>(row.number(kJobState)) == JobState::kCompleted};
}

}  // namespace bulkhead::control::inline store
