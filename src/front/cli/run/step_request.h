// What srun's options ask of the controller, and what they tell the tasks.
#pragma once

#include "api/submit/job_options.h"
#include "base/environment.h"
#include "model/job.h"

namespace bulkhead::front::inline cli {

// For a step in a job that was there before.
CreateStep make_step_request(const api::JobOptions& options, JobId job);
// For the one step of a job that srun has made for it.
CreateStep make_step_request(const api::JobOptions& options, const Job& own);

// They replace those of the job.
Environment variables_of_options(const api::JobOptions& options, const Step& step);

}  // namespace bulkhead::front::inline cli
