// When a job or a step began and ended, from what its nodes have reported.
#pragma once

#include "model/job.h"

namespace bulkhead::control::inline controller {

// Returns the end, and may move the start.
UnixTime fit_times(UnixTime& start, const Findings& found, UnixTime now);
// Sets the times of its start and end, and that of its suspensions.
void date_job(Job& job, UnixTime now);

}  // namespace bulkhead::control::inline controller
