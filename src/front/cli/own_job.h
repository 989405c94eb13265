// The job that a command runs in.
#pragma once

#include "base/environment.h"
#include "base/text.h"
#include "model/ids.h"

namespace bulkhead::front::inline cli {

// 0 outside a job.
inline JobId own_job() {
  return parse_number<JobId>(get_variable("SLURM_JOB_ID").value_or("")).value_or(0);
}

}  // namespace bulkhead::front::inline cli
