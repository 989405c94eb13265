// What a step asks for, in the words in which "scontrol show step" will repeat it.
#pragma once

#include "api/submit/job_options.h"

namespace bulkhead::front::inline cli {

// `own` is the job that srun has made for the step, or null.
void keep_asked_tres(const api::JobOptions& options, const Job* own, KeptOptions& kept);

}  // namespace bulkhead::front::inline cli
