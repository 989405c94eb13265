// srun's work between the grant of a step and its end.
#pragma once

#include "api/session/session.h"
#include "api/submit/job_options.h"
#include "base/poll_set.h"
#include "base/result.h"
#include "front/cli/own_job.h"
#include "front/cli/run/step_parts.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {

// Returns srun's exit status. After an error, whatever had started is being killed.
Result<int> run_step(api::Session& session, const StepParts& parts);

// The job's script would go on as if the step had run, so its srun sits out any outage.
template <class Expected>
api::Answer<Expected> ask_for_job(api::Session& session, const api::JobOptions& options, JobId job,
                                  const Request& request) {
  api::Answer<Expected> answer = session.ask<Expected>(request);
  const auto is_outage = [&] {
    return !answer && (answer.error().kind == RefusalKind::kUnavailable ||
                       answer.error().kind == RefusalKind::kInterrupted);
  };
  if (!is_outage() || own_job() != job || options.immediate_seconds) return answer;
  if (!options.quiet) print_message(answer.error().message.text + "; still trying");
  while (is_outage()) {
    PollSet().wait(SteadyClock::now() + std::chrono::seconds(1));
    answer = session.ask<Expected>(request);
  }
  return answer;
}

}  // namespace bulkhead::front::inline cli
