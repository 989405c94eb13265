// Cancelling or signalling jobs, as scancel and the REST API ask for it.
#pragma once

#include "api/views/selection.h"
#include "model/requests.h"

namespace bulkhead::api::inline changes {

struct CancelWords {
  std::optional<std::string> jobs;
  JobCriteria criteria;  // its name is one, which may hold commas
  std::optional<std::string> signal;
  SignalScope scope = SignalScope::kSteps;
};

// Nothing if no job can match.
Result<std::optional<SignalJobs>> read_cancel_request(const CancelWords& words);

}  // namespace bulkhead::api::inline changes
