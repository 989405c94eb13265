// What the site adds to a job's or a step's wishes about which CPUs it gets.
#pragma once

#include <optional>
#include <string>

#include "control/sched/inventory.h"
#include "model/job.h"

namespace bulkhead::control::inline controller {

// Returns a warning for the submitter, if a wish was dropped.
std::optional<std::string> apply_binding_policy(const BindingPolicy& policy, Resources& request);
// Fills in the binding of tasks for which srun names none.
void add_site_binding(const Inventory& inventory, const Job& job, Step& step);

}  // namespace bulkhead::control::inline controller
