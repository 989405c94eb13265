// Finds room for a step inside its job.
#pragma once

#include <optional>
#include <vector>

#include "model/job.h"
#include "model/requests.h"

namespace bulkhead {

// Nothing if what the `running` steps leave of the job is not enough.
std::optional<std::vector<NodeShare>> fit_step(const Job& job, const CreateStep& request,
                                               const std::vector<const Step*>& running);

uint32_t step_cpus_per_task(const Job& job, const CreateStep& request);

}  // namespace bulkhead
