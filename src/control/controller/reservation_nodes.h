// Which nodes and cores a reservation has.
#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// Picks what a request leaves open, and checks that nobody else has any of it.
Decision<> settle_nodes(const State& state, Reservation& reservation);

// It has a node that is to be replaced, or will have one when a job starts there.
bool awaits_replacement(const State& state, const Reservation& reservation);
// Replaces such nodes if others are free, and follows the partition or cluster that it stands for.
// Nothing if it stays as it is.
std::optional<Reservation> with_renewed_nodes(const State& state, const Reservation& reservation);

}  // namespace bulkhead::control::inline controller
