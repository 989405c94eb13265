// What becomes due for a job with the passing of time.
#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// Sets the job's one alarm to the next time that matters to it.
void set_alarm(State& state, const Job& job);
void clear_alarm(State& state, JobId job);
void ring_alarms(State& state);

}  // namespace bulkhead::control::inline controller
