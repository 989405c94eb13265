// The programs that a site or a user runs around jobs and tasks. All of this waits for them, so it
// belongs in a keeper's children.
#pragma once

#include <string>

#include "node/keeper/setting.h"

namespace bulkhead::node::inline keeper {

// What a Prolog is told or, given the job's outcome, an Epilog.
Environment node_script_environment(const JobSetting& setting, const Outcome* outcome,
                                    uint32_t highest_step_exit);

// In a task, just before its program: runs one, unless `path` is empty, and does what its "export",
// "unset" and "print" lines say. If it fails, the task exits with its status.
void run_task_prolog(std::string_view name, const std::string& path, Environment& environment);
// The user's, then the site's. Returns the exit code or the signal of the first that fails, or 0.
int run_task_epilogs(const JobSetting& setting, const std::string& users, Environment environment);

std::string task_epilog_failure(int status);

// What the owner's login shell sets.
Result<Environment> login_environment(const JobSetting& setting);

}  // namespace bulkhead::node::inline keeper
