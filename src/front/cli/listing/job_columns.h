// The fields that the commands can show of a job or step.
#pragma once

#include "api/views/job_row.h"
#include "front/cli/listing/table.h"

namespace bulkhead {

// squeue's fields, which scontrol also uses, and those of squeue --steps.
Fields<JobRow> queue_fields();
Fields<JobRow> queue_step_fields();
// The fields of sacct and sstat.
Fields<JobRow> account_fields();

}  // namespace bulkhead
