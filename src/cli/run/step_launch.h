// srun's work between the grant of a step and its end.
#pragma once

#include "base/result.h"
#include "cli/submit/job_options.h"
#include "client/session.h"

namespace bulkhead {

// Returns srun's exit status. After an error, whatever had started is being killed.
Result<int> run_step(Session& session, const JobOptions& options, const StepGranted& granted);

}  // namespace bulkhead
