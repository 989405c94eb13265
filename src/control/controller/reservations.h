#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// Removes those that are over, or moves them on to their next time.
void expire_reservations(State& state);

}  // namespace bulkhead::control::inline controller
