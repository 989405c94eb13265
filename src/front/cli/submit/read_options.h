// The command lines of sbatch, salloc and srun.
#pragma once

#include "api/submit/job_options.h"

namespace bulkhead::front::inline cli {

// With the submitter's context. Warnings go to spec.notes, and to a terminal. The error is an exit
// status, 0 after --help, and its message has been printed.
tl::expected<api::JobOptions, int> read_job_options(api::JobCommand command, int argc, char** argv);

}  // namespace bulkhead::front::inline cli
