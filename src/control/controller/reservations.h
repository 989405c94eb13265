// Makes, changes and ends reservations.
#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// Removes those that are over, or moves them to their next time.
void expire_reservations(State& state);
// Replaces their nodes where that is due, and ends those that have been idle for too long.
void look_after_reservations(State& state);
// Of a job that ends.
void note_use_of_reservations(State& state, const Job& job);

}  // namespace bulkhead::control::inline controller
