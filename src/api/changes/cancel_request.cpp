#include "api/changes/cancel_request.h"

#include <algorithm>
#include <csignal>

#include "api/changes/many_jobs.h"
#include "api/views/selection.h"
#include "base/signals.h"
#include "base/text.h"

namespace bulkhead {
namespace {

constexpr std::string_view kFilters[] = {"account",     "name",  "nodelist", "partition", "qos",
                                         "reservation", "state", "user",     "wckey"};

// An empty list would match every job, so `scancel -u "$UNSET" -t PD` must not get through.
Result<> require_selection(const CommandLine& line, const JobFilter& filter) {
  bool selects_some = !filter.jobs.empty() || line.has("me");
  for (const std::string_view name : kFilters) {
    if (!line.has(name)) continue;
    if (line.list(name).empty()) return fail("The value of --{} is empty", name);
    selects_some = true;
  }
  if (!selects_some || (filter.jobs.empty() && !line.operands.empty())) {
    return fail("No job identification provided");
  }
  return {};
}

}  // namespace

Result<std::optional<SignalJobs>> read_cancel_request(const CommandLine& line) {
  SignalJobs request;
  JobFilter& filter = request.filter;
  BH_LET(filter, read_job_attributes(line));
  BH_LET(filter.jobs, parse_job_selectors(join(line.operands, ",")));
  sort_if_many(filter.jobs);
  BH_LET(filter.states, parse_job_states(line.list("state")));
  BH_TRY(require_selection(line, filter));
  // One name, which may hold commas.
  if (const auto name = line.value("name")) filter.names = {*name};

  if (line.has("batch")) request.scope = SignalScope::kBatchScript;
  if (line.has("full")) request.scope = SignalScope::kEverything;
  if (const auto text = line.value("signal")) {
    request.signal = parse_signal(*text);
    if (!request.signal) return fail("Unknown job signal: {}", *text);
    // As in Slurm, killing a job's steps cancels the job.
    const bool names_step =
        std::any_of(filter.jobs.begin(), filter.jobs.end(),
                    [](const JobSelector& job) { return job.step.has_value(); });
    if (request.signal == SIGKILL && request.scope == SignalScope::kSteps && !names_step) {
      request.signal.reset();
    }
  }
  if (line.has("state") && filter.states.empty()) return std::nullopt;
  return request;
}

}  // namespace bulkhead
