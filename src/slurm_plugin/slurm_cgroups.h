// Slurm's cgroups, which it makes and removes itself:
//   v2  .../slurmstepd.scope/JOB/step_S/{slurm,user/task_N}, beside .../slurmstepd.scope/system
//   v1  /CONTROLLER/slurm/uid_U/job_J/step_S/task_N
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string_view>

#include "node/contain/cgroup_readings.h"
#include "slurm_plugin/settings.h"

namespace bulkhead::slurm_plugin {

// The start of `path` that is this job's cgroup; empty if `path` is not inside that.
std::string_view job_part_of(std::string_view path, uint32_t job);

struct StepCgroups {
  node::Cgroup all_jobs;
  node::Cgroup job;
  node::Cgroup step;
  node::Cgroup tasks;  // has the step's limit, and no slurmstepd

  // Nothing where Slurm uses no cgroup plugin.
  static std::optional<StepCgroups> of_task(pid_t task, uint32_t job, uint32_t step);
};

// Of those whose watchers have noted their cgroups.
std::map<uint32_t, node::MemoryReading> memory_of_jobs(const PluginSettings& settings);
// The plugin's answers to MemoryWatch::Hooks.
bool slurm_node_is_full(const node::MemoryReading& job);
bool evict_larger_job(const PluginSettings& settings, uint32_t job, uint64_t need);

// Takes the caller out of the job's cgroups, in which slurmstepd has started it.
Result<> leave_job_cgroups(uint32_t job);

}  // namespace bulkhead::slurm_plugin
