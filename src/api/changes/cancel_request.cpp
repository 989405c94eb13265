#include "api/changes/cancel_request.h"

#include <algorithm>
#include <csignal>

#include "base/signals.h"

namespace bulkhead::api::inline changes {
namespace {

// An empty list would match every job, so `scancel -u "$UNSET" -t PD` must not get through.
Result<> require_selection(const CancelWords& words, const JobFilter& filter) {
  bool selects_some = !filter.jobs.empty() || words.criteria.only_user;
  for (const auto& [name, member] : kJobCriteria) {
    if (!(words.criteria.*member)) continue;
    if (comma_items(*(words.criteria.*member)).empty())
      return fail("The value of --{} is empty", name);
    selects_some = true;
  }
  if (!selects_some || (filter.jobs.empty() && words.jobs))
    return fail("No job identification provided");
  return {};
}

}  // namespace

Result<std::optional<SignalJobs>> read_cancel_request(const CancelWords& words) {
  SignalJobs request{.scope = words.scope};
  JobFilter& filter = request.filter;
  BH_LET(filter, read_job_attributes(words.criteria));
  BH_LET(filter.jobs, parse_job_selectors(words.jobs.value_or("")));
  sort_if_many(filter.jobs);
  BH_LET(filter.states, parse_job_states(comma_items(words.criteria.state.value_or(""))));
  BH_TRY(require_selection(words, filter));
  if (words.criteria.name) filter.names = {*words.criteria.name};

  if (const auto& text = words.signal) {
    request.signal = parse_signal(*text);
    if (!request.signal) return fail("Unknown job signal: {}", *text);
    // As in Slurm, killing a job's steps cancels the job.
    const bool names_step = std::ranges::any_of(
        filter.jobs, [](const JobSelector& job) { return job.step.has_value(); });
    if (request.signal == SIGKILL && request.scope == SignalScope::kSteps && !names_step)
      request.signal.reset();
  }
  if (words.criteria.state && filter.states.empty()) return std::nullopt;
  return request;
}

}  // namespace bulkhead::api::inline changes
