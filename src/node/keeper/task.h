// What runs in a keeper's children, between fork and exec. All of it may block on the user's files.
#pragma once

#include <string>
#include <vector>

#include "base/fd.h"
#include "node/keeper/setting.h"

namespace bulkhead {

// Once, for all keepers: jobs then start from the limits that they have under Slurm's own unit.
void lift_soft_limits();

// Leaves the keeper's session and protection, and takes the identity of the job's owner.
Result<> become_owner(const JobSetting& setting);
// The submitter's umask and limits, and the CPUs to run on.
void adopt_process_settings(const JobSetting& setting, const ProcessSettings& process,
                            const std::vector<uint32_t>& cpus);
Result<> enter_directory(const JobSetting& setting, const std::string& path);

// Searches the PATH in `environment`. Returns only if the program could not be run.
Error execute(const std::vector<std::string>& command, const Environment& environment);

// Tells the keeper, through the step's report pipe, why nothing was started.
[[noreturn]] void abandon_launch(int report, const Error& error, int status = 1);

[[noreturn]] void run_batch_script(const JobSetting& setting, int report);
void run_batch_task_epilog(const JobSetting& setting);
[[noreturn]] void run_foreground_command(const JobSetting& setting, int report);

// Appends lines to the job's error output.
void write_to_job(const JobSetting& setting, const std::string& text);

}  // namespace bulkhead
