// The module's side of a step. It runs inside slurmstepd, so it leaves signals, descriptors and
// threads as they are, and never waits longer than the site's timeout for an answer.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/fd.h"
#include "slurm_plugin/settings.h"

namespace bulkhead::slurm_plugin {

// Starts the job's watcher from the module's own installation if there is none yet.
Result<Fd> reach_watcher(const PluginSettings& settings, const std::vector<std::string>& words,
                         uint32_t job, uint32_t uid);
// For a task between fork and exec, as root.
Result<> enter_job_namespaces(const PluginSettings& settings, uint32_t job, bool host_ipc);
// Returns when the job's leftovers have been freed.
Result<> tell_job_is_over(const PluginSettings& settings, uint32_t job);

}  // namespace bulkhead::slurm_plugin
