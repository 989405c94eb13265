// What runs in a keeper's children, between fork and exec. All of it may block on the user's files.
#pragma once

#include <string>

#include "node/keeper/setting.h"

namespace bulkhead::node::inline keeper {

// Leaves the keeper's session and protection, and takes the identity of the job's owner.
Result<> become_owner(const JobSetting& setting);
Result<> enter_directory(const JobSetting& setting, const std::string& path);

// Tells the keeper, through the step's report pipe, why nothing was started.
[[noreturn]] void abandon_launch(int report, const Error& error, int status = 1);

[[noreturn]] void run_batch_script(const JobSetting& setting, int report);
void run_batch_task_epilog(const JobSetting& setting);
[[noreturn]] void run_foreground_command(const JobSetting& setting, int report);

// Appends lines to the job's error output.
void write_to_job(const JobSetting& setting, const std::string& text);

}  // namespace bulkhead::node::inline keeper
