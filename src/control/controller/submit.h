// The stages of a submission, which a heterogeneous job goes through with each component.
#pragma once

#include <string>

#include "control/controller/dependencies.h"
#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

struct Admitted {
  Job job;  // without its spec
  Dependencies dependencies;
  std::string advice;  // why it cannot start as the cluster is configured
};

// Settles the request's spec, and adds no job. `id` is beyond the next only for a companion.
Decision<Admitted> admit_submission(State& state, Asked& asked, Submit& request, JobId id,
                                    const EndedTargets& ended);
void enter_submission(State& state, Admitted admitted, JobSpec spec, const EndedTargets& ended);
Decision<> acknowledge_submission(State& state, Asked& asked, std::string key, JobId id,
                                  std::string advice);

}  // namespace bulkhead::control::inline controller
