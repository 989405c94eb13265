#include "slurm_plugin/job_reporter.h"

#include <syslog.h>

#include <algorithm>

#include "base/text.h"
#include "node/contain/processes.h"

namespace bulkhead::slurm_plugin {

void JobReporter::warn(const std::string& text) {
  constexpr size_t kMostWarnings = 16;
  std::vector<std::string>& all = record_.warnings;
  if (all.size() >= kMostWarnings || std::ranges::count(all, text) > 0) return;
  all.push_back(text);
  unsaid_.push_back(text);
  syslog(LOG_WARNING, "job %u: %s", record_.job, printable(text).c_str());
}

void JobReporter::note_guarantee(const char* name) {
  std::vector<std::string>& all = record_.guarantees;
  if (std::ranges::count(all, name) == 0) all.emplace_back(name);
}

void JobReporter::note_cause(std::string_view cause, const std::string& explanation) {
  if (cause.empty() || !record_.cause.empty()) return;
  record_.cause = cause;
  record_.explanation = explanation;
  comment(explanation);
}

void JobReporter::note_step(const StepRecord& step, bool ends_job) {
  constexpr size_t kStepsKept = 100;
  ++record_.step_count;
  const bool is_notable = !step.cause.empty() || ends_job;
  if (record_.steps.size() < (is_notable ? 2 : 1) * kStepsKept) record_.steps.push_back(step);
  note_cause(step.cause, step.explanation);
}

void JobReporter::note_processes(std::vector<pid_t> pids) {
  // srun has a child that goes a moment after it.
  std::erase_if(pids, [](pid_t pid) {
    const auto process = node::read_process(pid);
    return !process || process->name == "srun";
  });
  if (pids.empty()) return;
  std::vector<Leftover>& all = record_.leftovers;
  if (all.empty() || all.front().kind != LeftoverKind::kProcesses)
    all.insert(all.begin(), {LeftoverKind::kProcesses, 0, 0, node::name_processes(pids)});
  all.front().count += pids.size();
}

void JobReporter::note_leftovers(const std::vector<Leftover>& found, Lines& lines) {
  record_.leftovers.insert(record_.leftovers.end(), found.begin(), found.end());
  if (record_.leftovers.empty()) return;
  const char* opening = settings_.acts
                            ? "The job left these behind, and they were removed"
                            : "The job seems to have left these behind, which would be removed "
                              "if this site let the plugin act";
  lines.push_back(format("{}: {}.", opening, describe_leftovers(record_.leftovers)));
  comment(lines.back());
}

void JobReporter::comment_on_last_warning() {
  if (!has_commented_ && !unsaid_.empty()) comment(unsaid_.back());
}

void JobReporter::comment(const std::string& text) {
  has_commented_ = true;
  unsent_comments_.push_back(printable(text));
  syslog(LOG_NOTICE, "job %u: %s", record_.job, unsent_comments_.back().c_str());
}

// One at a time, since each reads what the last has written.
void JobReporter::send_comments(Instant deadline) {
  while (commenting_ || !unsent_comments_.empty()) {
    if (!commenting_) {
      const std::string text =
          format("{}: {}", record_.node, join(std::exchange(unsent_comments_, {}), " "));
      commenting_.emplace(
          [&] { return scontrol_.add_admin_comment(record_.job, text) ? "set" : ""; });
    }
    const std::optional<std::string> result = commenting_->await(deadline);
    if (!result) return;
    commenting_.reset();
    if (result->empty())
      warn("AdminComment was not set, because scontrol failed or was not found.");
  }
}

// Slurm stores the comment when the job completes, which it may do as soon as we answer.
void JobReporter::finish_comments(Instant deadline) {
  send_comments(deadline);
  if (commenting_) warn("AdminComment may not have been set, because scontrol took too long.");
}

void JobReporter::save(Instant deadline) {
  record_.end_time = unix_now();
  // The records may be on a file system that stalls.
  node::ChildProcess saving([this] {
    const Result<> saved = save_record(settings_, record_);
    return saved ? "" : saved.error().message;
  });
  const std::string problem = saving.await(deadline).value_or("");
  if (!problem.empty()) warn(format("The job's record was not kept: {}.", problem));
}

}  // namespace bulkhead::slurm_plugin
