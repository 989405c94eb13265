#pragma once

#include <optional>

#include "control/controller/dependency_edit.h"
#include "control/controller/rights.h"

namespace bulkhead::control::inline controller {

// scontrol update: all of the edits, or none. `dependency` stands for the one among them.
Decision<> update_job(State& state, const Asked& asked, const JobRights& rights,
                      const JobEdits& edits, std::optional<DependencyEdit>& dependency, Job& job);

}  // namespace bulkhead::control::inline controller
