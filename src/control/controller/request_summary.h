// What each request would change, in the words of the audit trail.
#pragma once

#include <optional>

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// From the request itself, never from the command's word for it. Nothing for a question, for what
// a job's own record tells, and for the accounts, which report their changes themselves.
std::optional<ExpectedChange> summarise_request(const State& state, const Request& request);

}  // namespace bulkhead::control::inline controller
