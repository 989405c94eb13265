#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// The clock was set forward by this much, or back. Whatever measures a length of time moves with
// it, and what names a time of day, such as --begin or a reservation, stays.
void shift_times(State& state, int64_t seconds);

}  // namespace bulkhead::control::inline controller
