#include "cli/listing/why.h"

#include <cstring>
#include <map>

#include "base/text.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/listing/job_use.h"
#include "cli/listing/selection.h"

namespace bulkhead {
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
  if (outcome.cause == kCauseLaunchFailure) return "could not start";
  if (outcome.signal != 0) return "was killed by " + signal_text(outcome.signal);
  std::string text = format("failed with exit code {}", outcome.exit_code);
  // By the conventions of shells.
  if (outcome.exit_code == 126) return text + " (a command could not be run)";
  if (outcome.exit_code == 127) return text + " (a command was not found)";
  if (outcome.exit_code > 128 && outcome.exit_code < 160) {
    return text +
           format(" (as when a command is killed by {})", signal_text(outcome.exit_code - 128));
  }
  return text;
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
      return outcome.cause == kCauseDependency
                 ? "was cancelled for a dependency that can never be met"
                 : "was cancelled";
    case JobState::kTimeout:
      return "reached its time limit of " + long_limit_cell(row.time_limit()).text;
    case JobState::kOutOfMemory:
      return "ran out of memory";
    case JobState::kNodeFail:
      return "was lost to a node's failure";
    case JobState::kPreempted:
      return "was preempted for a job of higher priority";
    case JobState::kDeadline:
      return "could not end by its deadline of " + time_cell(row.spec().deadline, "then").text;
    default:
      return format("ended as {}", state_name(outcome.state));
  }
}

// A script can succeed although a step of it did not.
std::string afterword(const JobRow& row, const Outcome& outcome) {
  if (!outcome.explanation.empty()) return as_sentence(outcome.explanation);
  if (outcome.cause == kCauseDependency && !row.dependencies().empty())
    return format("It waited for {}.", row.dependencies());
  if (!row.job().run) return "";
  const Run& run = *row.job().run;
  if (run.step_memory_kill) return "One of its steps ran out of memory.";
  if (outcome.state == JobState::kCompleted && run.highest_step_exit != 0) {
    return format("One of its steps ended with exit code {}.", run.highest_step_exit);
  }
  return "";
}

// The tasks that have come to the same, and the first of their records.
struct Fate {
  std::vector<uint32_t> tasks;
  JobSelector example;
  std::string ending;  // empty while it is live
};

Result<std::string> ask_controller(Session& session, const JobSelector& job) {
  const Answer<Explanation> answer = session.ask<Explanation>(ExplainJob{job});
  if (answer) return answer->text;
  // It may have ended since it was listed.
  std::string ending;
  BH_TRY(for_each_record(session, job, WithUse::kNo, [&](const JobRow& row) {
    if (ending.empty() && is_final(row.job().state)) ending = explain_ending(row);
  }));
  if (ending.empty()) return failure_of(answer.error());
  return ending;
}

std::string tasks_text(const std::vector<uint32_t>& tasks) {
  constexpr size_t kLongest = 60;
  const std::string text = IndexSet::of(tasks).to_string();
  return text.size() <= kLongest ? text : text.substr(0, text.rfind(',', kLongest)) + ",...";
}

}  // namespace

std::string explain_ending(const JobRow& row) {
  const Job& job = row.job();
  const Outcome outcome = job.outcome ? *job.outcome : Outcome{.state = job.state};
  std::string text = format("Job {} {}", display_id(job), what_happened(row, outcome));
  if (!job.run) {
    text += outcome.state == JobState::kCancelled ? " before it started" : "";
  } else if (outcome.state == JobState::kTimeout || outcome.cause == kCauseLaunchFailure) {
    text += " on " + row.nodes();
  } else {
    text += format(" after {} on {}", format_long_duration(row.elapsed()), row.nodes());
  }
  const std::string more = afterword(row, outcome);
  return more.empty() ? text + '.' : format("{}. {}", text, more);
}

Result<std::vector<std::string>> explain_job(Session& session, const std::string& job) {
  BH_LET(const JobSelector selector, parse_one_job(job));
  std::map<std::pair<JobState, std::string>, Fate> fates;  // by state, and exit status or hold
  std::vector<std::string> notes;
  size_t task_count = 0;
  BH_TRY(for_each_record(session, selector, WithUse::kNo, [&](const JobRow& row) {
    Job record = row.job();
    narrow_to_selected_tasks({.jobs = {selector}}, record);
    const std::string detail = record.state == JobState::kFailed ? row.exit_code()
                               : record.hold != Hold::kNone      ? "held"
                                                                 : "";
    const auto [entry, is_new] = fates.try_emplace({record.state, detail});
    Fate& fate = entry->second;
    if (is_new) fate = {{}, selector_of(record), is_final(record.state) ? explain_ending(row) : ""};
    const std::vector<uint32_t> tasks =
        record.array ? record.array->tasks.values() : std::vector<uint32_t>();
    fate.tasks.insert(fate.tasks.end(), tasks.begin(), tasks.end());
    task_count += tasks.size();
    notes = row.spec().notes;
  }));
  std::vector<std::string> lines;
  for (const auto& [kind, fate] : fates) {
    BH_LET(const std::string text,
           fate.ending.empty() ? ask_controller(session, fate.example) : fate.ending);
    lines.push_back(task_count > 1
                        ? format("{} of {} tasks {} ({}): {}", fate.tasks.size(), task_count,
                                 state_name(kind.first), tasks_text(fate.tasks), text)
                        : text);
  }
  for (const std::string& note : notes) lines.push_back("Note: " + note);
  return lines;
}

Result<int> run_why(const std::string& state, const std::string& job) {
  Session session(state);
  BH_LET(const std::vector<std::string> lines, explain_job(session, job));
  for (const std::string& line : lines) print(printable(line) + '\n');
  return 0;
}

}  // namespace bulkhead
