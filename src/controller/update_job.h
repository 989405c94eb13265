#pragma once

#include <optional>

#include "controller/dependency_edit.h"
#include "controller/rights.h"

namespace bulkhead {

// scontrol update: all of the edits, or none. `dependency` stands for the one among them.
Decision<> update_job(State& state, const Asked& asked, const JobRights& rights,
                      const JobEdits& edits, std::optional<DependencyEdit>& dependency, Job& job);

}  // namespace bulkhead
