// How the server treats each kind of request.
#pragma once

#include "control/server/turns.h"

namespace bulkhead::control::inline server {

struct RequestTraits {
  const char* name = "";  // in sdiag, after REQUEST_; Slurm's where it has the like
  // A submission sets up or updates a job, and job_submit.lua sees it.
  Turns::Kind turn = Turns::Kind::kOther;
  bool may_wait = false;  // its reply may be kept for later
  // What it makes lives and dies with the caller's process, which for a token is not the user's.
  bool needs_own_process = false;
};

RequestTraits traits_of(const Request& request);

}  // namespace bulkhead::control::inline server
