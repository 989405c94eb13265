// Reads the steps of listed jobs without holding more of them than a page can take.
#pragma once

#include <optional>
#include <span>

#include "control/store/database.h"
#include "model/replies.h"

namespace bulkhead::control::inline store {

// All steps of each job, or else its first few, in one or two round trips. The jobs are in order.
Result<> read_first_steps(Database& database, std::span<JobView> views);
// Adds the steps that follow those, and returns the next that does not fit on the page.
Result<std::optional<StepId>> read_further_steps(Database& database, JobView& view);
// The same, for a page that goes on with the job's steps.
Result<std::optional<StepId>> read_steps_from(Database& database, JobView& view, StepId first);

}  // namespace bulkhead::control::inline store
