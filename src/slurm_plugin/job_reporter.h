// What a job is told: in its steps' error output, in its AdminComment, in syslog and in its record.
#pragma once

#include <utility>

#include "node/contain/child_process.h"
#include "slurm_plugin/record.h"
#include "slurm_plugin/scontrol.h"

namespace bulkhead::slurm_plugin {

class JobReporter {
 public:
  using Lines = std::vector<std::string>;

  JobReporter(const PluginSettings& settings, const Scontrol& scontrol, PluginRecord record)
      : settings_(settings), scontrol_(scontrol), record_(std::move(record)) {}

  PluginRecord& record() { return record_; }
  void warn(const std::string& text);
  void note_guarantee(const char* name);
  // The first one is the job's.
  void note_cause(std::string_view cause, const std::string& explanation);
  void note_step(const StepRecord& step, bool ends_job);
  void note_processes(std::vector<pid_t> pids);
  // Adds a sentence on all of the job's to `lines`.
  void note_leftovers(const std::vector<Leftover>& found, Lines& lines);
  // Warnings for the error output of the next step that ends.
  Lines take_unsaid() { return std::exchange(unsaid_, {}); }

  // Unless the job has a comment already.
  void comment_on_last_warning();
  // Sends all that has gathered as one comment. One that outlasts the deadline goes on.
  void send_comments(Instant deadline);
  void finish_comments(Instant deadline);
  void save(Instant deadline);

 private:
  void comment(const std::string& text);

  const PluginSettings& settings_;
  const Scontrol& scontrol_;
  PluginRecord record_;
  Lines unsaid_;
  Lines unsent_comments_;
  std::optional<node::ChildProcess> commenting_;
  bool has_commented_ = false;
};

}  // namespace bulkhead::slurm_plugin
