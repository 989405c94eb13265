// Decides whether the cluster takes a job, and fills in the site's defaults.
#pragma once

#include "control/controller/request_checks.h"
#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// Whoever submits or changes the job.
struct Applicant {
  const std::vector<std::string>& group_names;
  bool is_operator = false;
  bool is_owner = true;
  bool submits = true;        // else changes
  bool is_companion = false;  // the job is a later component of a heterogeneous one
};

// Returns advice if the job is taken but cannot start as the cluster is configured.
Decision<std::string> admit(State& state, JobSpec& spec, const Applicant& applicant,
                            uint32_t tasks);

}  // namespace bulkhead::control::inline controller
