// Clients that wait for a job to start or end, or for room in it.
#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

void add_waiter(State& state, JobId job, Waiter waiter);
// Replies to those whose wait is over, after any change to the job or its steps.
void answer_waiters(State& state, JobId job);
void forget_waiter(State& state, ClientId client);
void forget_waiters_of(State& state, ConnectionId connection);

}  // namespace bulkhead::control::inline controller
