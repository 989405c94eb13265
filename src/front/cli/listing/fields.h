// The fields that the commands can show of jobs, steps and nodes.
#pragma once

#include "api/views/job_row.h"
#include "api/views/node_row.h"
#include "front/cli/listing/table.h"

namespace bulkhead::front::inline cli {

// squeue's fields, which scontrol also uses, and those of squeue --steps.
Fields<api::JobRow> queue_fields();
Fields<api::JobRow> queue_step_fields();
// The fields of sacct and sstat.
Fields<api::JobRow> account_fields();

Fields<api::NodeRow> node_fields();

// Whether nodes that differ in this field need separate lines. Totals never part them, and
// amounts such as memory only if `exact`; otherwise the line shows the least and a "+".
bool parts_nodes(const Field<api::NodeRow>& field, bool exact);

}  // namespace bulkhead::front::inline cli
