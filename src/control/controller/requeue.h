// Whether a job that has ended runs again.
#pragma once

#include "control/controller/judgement.h"
#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// Time for a user to change the job, and for a node to get over what ended it.
inline constexpr UnixTime kRequeueDelay = 5;
// It doubles with each launch that fails. After this one the job is held.
inline constexpr UnixTime kLongestRequeueDelay = 320;

// The attempt that follows the one which has just ended, if any does.
std::optional<Rerun> find_rerun(const State& state, Job& ended, bool is_requeued);
// The same job, waiting once more.
Job fresh_attempt(const State& state, const Job& ended);

}  // namespace bulkhead::control::inline controller
