// Whether a job that has ended runs again.
#pragma once

#include "controller/state.h"

namespace bulkhead {

// The attempt that follows the one which has just ended, if any does. An exit code that asks for
// one turns the ended attempt into a requeued one.
std::optional<Job> next_attempt(const State& state, Job& ended);
// The same job, waiting once more.
Job fresh_attempt(const State& state, const Job& ended);

}  // namespace bulkhead
