// Asking for a job and waiting for it, as salloc and srun do.
#pragma once

#include <string>
#include <tl/expected.hpp>

#include "api/session/session.h"
#include "api/submit/job_options.h"
#include "model/job.h"
#include "model/replies.h"

namespace bulkhead::front::inline cli {

struct GrantedJob {
  Job job;  // started
  std::string cluster;
  std::string interactive_step_options;
};

// Whether -M, if it was given, names this cluster. Prints the error if not.
bool names_this_cluster(api::Session& session, const api::JobOptions& options);

// Submits, and prints what the site's job_submit.lua has to say.
Decision<Submitted> submit_job(api::Session& session, const Request& request);
// --test-only. Returns the exit status.
int predict_start(api::Session& session, const api::JobOptions& options);

// Checks -M, submits options.submit and waits for the job to start. While it waits, SIGINT,
// SIGTERM, SIGHUP and SIGQUIT cancel the job; the signal mask is as before on return, and the
// session has no interrupt descriptor. The error is an exit status whose message has been printed.
tl::expected<GrantedJob, int> obtain_job(api::Session& session, const api::JobOptions& options);

}  // namespace bulkhead::front::inline cli
