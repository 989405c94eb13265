// What becomes due for a job with the passing of time, and what a change of the clock does to that.
#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// Sets the job's one alarm to the next time that matters to it.
void set_alarm(State& state, const Job& job);
void clear_alarm(State& state, JobId job);
void ring_alarms(State& state);

// The clock was set forward by this much, or back. Whatever measures a length of time moves with
// it, and what names a time of day, such as --begin or a reservation, stays.
void shift_times(State& state, int64_t seconds);

}  // namespace bulkhead::control::inline controller
