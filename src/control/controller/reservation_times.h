// When a reservation comes again.
#pragma once

#include "model/refusal.h"
#include "model/reservation.h"

namespace bulkhead::control::inline controller {

// For one that repeats: to its first time that ends after `time`.
void move_past(Reservation& reservation, UnixTime time);
// At any of their times, however far ahead.
bool ever_overlap(const Reservation& a, const Reservation& b);
// A new one may not have begun long ago.
Decision<> check_first_start(const Reservation& reservation, UnixTime now);
// Checks those of a request, and fills in what follows from them.
Decision<> settle_times(Reservation& reservation, UnixTime now);

}  // namespace bulkhead::control::inline controller
