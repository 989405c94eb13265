#include "api/views/ending_text.h"

#include <cstring>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

namespace bulkhead::api::inline views {
namespace {

std::string as_sentence(std::string text) {
  if (text.empty()) return text;
  if (!text.ends_with('.')) text += '.';
  return to_upper(text.substr(0, 1)) + text.substr(1);
}

std::string signal_text(uint32_t signal) {
  const char* name = sigabbrev_np(static_cast<int>(signal));
  return name != nullptr ? format("SIG{}", name) : format("signal {}", signal);
}

std::string failure_text(const Outcome& outcome) {
  if (outcome.cause == Cause::kLaunchFailure) return "could not start";
  if (outcome.signal != 0) return "was killed by " + signal_text(outcome.signal);
  std::string text = format("failed with exit code {}", outcome.exit_code);
  // By the conventions of shells.
  if (outcome.exit_code == 126) return text + " (a command could not be run)";
  if (outcome.exit_code == 127) return text + " (a command was not found)";
  if (outcome.exit_code <= 128 || outcome.exit_code >= 160) return text;
  return text +
         format(" (as when a command is killed by {})", signal_text(outcome.exit_code - 128));
}

std::string what_happened(const JobRow& row, const Outcome& outcome) {
  switch (outcome.state) {
    case JobState::kCompleted:
      return "completed";
    case JobState::kFailed:
      return failure_text(outcome);
    case JobState::kCancelled:
      if (outcome.cancelled_by)
        return "was cancelled by " + cached_user_name(*outcome.cancelled_by);
      return outcome.cause == Cause::kDependency
                 ? "was cancelled for a dependency that can never be met"
                 : "was cancelled";
    case JobState::kTimeout:
      return "reached its time limit of " + long_limit_cell(row.time_limit()).text;
    case JobState::kOutOfMemory:
      return "ran out of memory";
    case JobState::kNodeFail:
      if (outcome.cause == Cause::kLaunchFailure) return failure_text(outcome);
      if (outcome.cause == Cause::kEndLost) return "has ended in an unknown way";
      return "was lost to a node's failure";
    case JobState::kPreempted:
      return "was preempted for a job of higher priority";
    case JobState::kDeadline:
      if (row.spec().deadline == 0) return "could not end by its deadline";
      return "could not end by its deadline of " + sentence_time(row.spec().deadline);
    case JobState::kRequeued:
      return outcome.cause == Cause::kRequeued || outcome.exit_code == 0
                 ? "was requeued"
                 : format("was requeued for its exit code {}", outcome.exit_code);
    default:
      return format("ended as {}", state_name(outcome.state));
  }
}

// A script can succeed although a step of it did not.
std::string afterword(const JobRow& row, const Outcome& outcome) {
  if (!outcome.explanation.empty()) return as_sentence(outcome.explanation);
  if (outcome.cause == Cause::kDependency && !row.dependencies().empty())
    return format("It waited for {}.", row.dependencies());
  if (!row.job().run) return "";
  const Run& run = *row.job().run;
  if (run.step_memory_kill) return "One of its steps ran out of memory.";
  if (outcome.state == JobState::kCompleted && run.highest_step_exit != 0)
    return format("One of its steps ended with exit code {}.", run.highest_step_exit);
  return "";
}

// "completed after 00:01:00 on n1", then `aside`, and whatever else there is to say.
std::string ending_of(const JobRow& row, std::string_view aside) {
  const Job& job = row.job();
  const Outcome outcome = job.outcome ? *job.outcome : Outcome{.state = job.state};
  std::string text = what_happened(row, outcome);
  if (!job.run) {
    text += outcome.state == JobState::kCancelled ? " before it started" : "";
  } else if (outcome.state == JobState::kTimeout || outcome.cause == Cause::kLaunchFailure) {
    text += " on " + row.nodes();
  } else {
    text += format(" after {} on {}", format_long_duration(row.elapsed()), row.nodes());
  }
  const std::string more = afterword(row, outcome);
  return format("{}{}.{}{}", text, aside, more.empty() ? "" : " ", more);
}

}  // namespace

std::string explain_ending(const JobRow& row) {
  return format("Job {} {}", display_id(row.job()), ending_of(row, ""));
}

std::string explain_earlier_attempt(const JobRow& row) {
  const Job& job = row.job();
  return format(
      "Attempt {} of job {} {}", job.attempt + 1, display_id(job),
      ending_of(row, job.state == JobState::kRequeued ? "" : ", and the job was requeued"));
}

}  // namespace bulkhead::api::inline views
