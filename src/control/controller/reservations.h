#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// Removes those that are over, or moves them on to their next time.
void expire_reservations(State& state);
bool may_see(const State& state, const Asked& asked, const Reservation& reservation);

}  // namespace bulkhead::control::inline controller
