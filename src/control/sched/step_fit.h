// Finds room for a step inside its job.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "model/job.h"
#include "model/requests.h"

namespace bulkhead::control::inline sched {

// How many threads a core of the named node has.
using ThreadCounter = std::function<uint32_t(const std::string& node)>;

// Nothing if what the `running` steps leave of the job is not enough.
std::optional<std::vector<NodeShare>> fit_step(const Job& job, const CreateStep& request,
                                               const std::vector<const Step*>& running,
                                               const ThreadCounter& threads_of = nullptr);

uint32_t step_cpus_per_task(const Job& job, const CreateStep& request);

}  // namespace bulkhead::control::inline sched
