#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// A node that was given up on has returned with the exit record of an attempt that has ended since.
// The history is put right, and a new attempt that proves needless is withdrawn if it still waits.
void correct_record(State& state, NodeIndex node, JobView stored, const AttemptEnded& report);

}  // namespace bulkhead::control::inline controller
