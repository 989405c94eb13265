// What a job takes over from the process that submits it.
#pragma once

#include <string>
#include <string_view>

#include "api/submit/job_options.h"
#include "base/environment.h"
#include "base/result.h"

namespace bulkhead::api::inline submit {

// For Submit::key and CreateStep::key. It starts with the time, so that old keys can be dropped.
std::string make_request_key();

// Fills in submit.key, and the spec's submit_dir, submit_host, submit_line and process.
// Makes its work_dir and command absolute.
Result<> fill_submit_context(JobOptions& options, std::vector<std::string> words);

// Whether sbatch's --export leaves it to a login shell to set the rest.
bool asks_for_login(std::string_view exports);

// The submitter's variables as --export selects them. A new job gets none that describe the
// allocation of the job that it was submitted from.
Environment exported_environment(const JobOptions& options, bool for_new_job,
                                 Environment own = current_environment());

}  // namespace bulkhead::api::inline submit
