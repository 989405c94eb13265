// The last moments of a process that becomes a job's task: a batch script, a task of srun, or the
// command of `bulkhead run`. It has its identity and its streams by then.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "node/keeper/setting.h"

namespace bulkhead::node::inline keeper {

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
};

// The submitter's umask and limits, and the CPUs to run on.
void adopt_process_settings(const JobSetting& setting, const ProcessSettings* process,
                            const std::vector<uint32_t>& cpus);
// Once, for all keepers: jobs then start from the limits that they have under Slurm's own unit.
void lift_soft_limits();

}  // namespace bulkhead::node::inline keeper
