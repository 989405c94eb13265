// The lines that a script has for PBS or LSF, as options of sbatch.
#pragma once

#include "api/submit/batch_script.h"

namespace bulkhead::api::inline submit {

// As in Slurm, they win over the #SBATCH lines. What has no equivalent gets a warning.
void add_foreign_options(Directives& directives);

}  // namespace bulkhead::api::inline submit
