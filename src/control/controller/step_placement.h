// Where a step goes inside its job, or why it never can.
#pragma once

#include <optional>
#include <vector>

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// As fit_step() gives it. Nothing if it must wait for some of the `running` steps to end.
Decision<std::optional<Step>> place_step(const State& state, const Job& job,
                                         const CreateStep& request,
                                         const std::vector<const Step*>& running);

}  // namespace bulkhead::control::inline controller
