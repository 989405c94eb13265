// The command lines of sbatch, salloc and srun.
#pragma once

#include "api/submit/job_options.h"

namespace bulkhead {

// With the submitter's context. Warnings go to spec.notes, and to a terminal. The error is an exit
// status, 0 after --help, and its message has been printed.
tl::expected<JobOptions, int> read_job_options(JobCommand command, int argc, char** argv);

}  // namespace bulkhead
