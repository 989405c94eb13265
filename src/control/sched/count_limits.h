#pragma once

#include "model/refusal.h"
#include "model/resources.h"

namespace bulkhead::control::inline sched {

// Refuses counts large enough to overflow a product, and memory asked for in two ways.
Decision<> check_counts(const Resources& request);

}  // namespace bulkhead::control::inline sched
