// Writes the audit trail into the batch that holds the change itself.
#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// Before a request is handled. If it is one that changes something, its reply will record it.
void expect_change(State& state, const Asked& asked);
// Records what the reply says was done.
void settle_change(State& state, ClientId client, const Reply& reply);
// A request that goes in slices is recorded with its first change, since a crash may cut it short.
void record_unfinished_change(State& state, ClientId client);
// With the time and the person of the request.
void record_transaction(State& state, const Asked& asked, Transaction transaction);

// Ends and begins the episodes of the batch's nodes, and ends the periods of removed reservations.
void note_periods(State& state);
// Before they move on to their next time.
void note_recurring_reservations(State& state);

}  // namespace bulkhead::control::inline controller
