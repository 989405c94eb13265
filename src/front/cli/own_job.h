// The job that a command runs in.
#pragma once

#include <string>

#include "base/environment.h"
#include "base/text.h"
#include "model/ids.h"

namespace bulkhead::front::inline cli {

// Empty unless a node started this process, as a job's script or task.
inline std::string own_node() { return get_variable("SLURMD_NODENAME").value_or(""); }

// 0 outside a job.
inline JobId own_job() {
  return parse_number<JobId>(get_variable("SLURM_JOB_ID").value_or("")).value_or(0);
}

}  // namespace bulkhead::front::inline cli
