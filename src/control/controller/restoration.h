// Builds the controller's state from the store.
#pragma once

#include <memory>

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// A `previous` state, all of which is committed, gives up its jobs, and the store's are not read.
std::unique_ptr<State> restore_state(const ClusterConfig& config, UserId admin, Snapshot snapshot,
                                     UnixTime now, State* previous);

}  // namespace bulkhead::control::inline controller
