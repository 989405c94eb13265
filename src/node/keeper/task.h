// What runs in a keeper's children, between fork and exec. All of it may block on the user's files.
#pragma once

#include <functional>
#include <string>

#include "node/keeper/setting.h"

namespace bulkhead::node::inline keeper {

// The last moments of a process that becomes a job's task: a batch script, a task of srun, or the
// command of `bulkhead run`. It has its identity and its streams by then.
struct TaskLaunch {
  // Returns only if the program could not be run.
  Error execute(const JobSetting& setting);

  std::vector<std::string> command;
  Environment environment;
  const ProcessSettings* process = nullptr;  // null: it keeps the umask and limits that it has
  std::vector<uint32_t> cpus;
  std::function<void()> once_bound;
  std::string users_prolog;
  std::vector<std::string> interpreter;  // of a batch script
  bool speaks_for_node = true;           // one task is enough to tell of what all of them find
  bool awaits_debugger = false;  // its parent must be ready for the stop that tracing brings
};

// Once, for all keepers: jobs then start from the limits that they have under Slurm's own unit.
void lift_soft_limits();

// Leaves the keeper's session and protection, and takes the identity of the job's owner.
Result<> become_owner(const JobSetting& setting);

// Tells the keeper, through the step's report pipe, why nothing was started.
[[noreturn]] void abandon_launch(int report, const Error& error, int status = 1);

[[noreturn]] void run_batch_script(const JobSetting& setting, int report);
void run_batch_task_epilog(const JobSetting& setting);
[[noreturn]] void run_foreground_command(const JobSetting& setting, int report);

// Appends lines to the job's error output.
void write_to_job(const JobSetting& setting, const std::string& text);

}  // namespace bulkhead::node::inline keeper
