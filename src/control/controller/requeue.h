// Whether a job that has ended runs again.
#pragma once

#include <algorithm>

#include "control/controller/judgement.h"
#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// The delay doubles with each launch that fails, up to this.
inline UnixTime longest_requeue_delay(const ClusterConfig& config) {
  return std::max<UnixTime>(320, config.requeue_seconds);
}

// The attempt that follows the one which has just ended, if any does.
std::optional<Rerun> find_rerun(const State& state, Job& ended, bool is_requeued);
// The same job, waiting once more.
Job fresh_attempt(const State& state, const Job& ended);

}  // namespace bulkhead::control::inline controller
