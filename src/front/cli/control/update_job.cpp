// scontrol's changes to jobs.
#include <unistd.h>

#include <algorithm>

#include "front/cli/control/resize_scripts.h"
#include "front/cli/control/verbs.h"
#include "front/cli/listing/queries.h"
#include "front/cli/own_job.h"
#include "wire/codec.h"

namespace bulkhead::front::inline cli {
namespace {

// A change applies to whole jobs, so an id with a step would do more than it says.
Result<std::vector<JobSelector>> parse_whole_jobs(std::string_view text) {
  BH_LET(std::vector<JobSelector> jobs, api::parse_job_selectors(text));
  if (jobs.empty()) return fail("No job id was given");
  for (const JobSelector& job : jobs) {
    if (job.step) return fail("Invalid job id: {} is a step", to_string(job));
  }
  return jobs;
}

// Anyone but root means their own jobs, unless they name a user.
Result<std::vector<JobSelector>> find_named_jobs(api::Session& session, ListJobs listing) {
  if (listing.filter.users.empty() && getuid() != 0) listing.filter.users = {getuid()};
  BH_LET(const JobPage queue, fetch_queue(session, listing));
  std::vector<JobSelector> jobs;
  for (const JobView& view : queue.jobs) jobs.push_back(api::selector_of(view.job));
  return jobs;
}

// The controller may look each job up in its store, and does nothing else meanwhile.
size_t most_jobs_of_request(JobAction action) {
  if (action == JobAction::kRequeue || action == JobAction::kRequeueHeld) return 250;
  return action == JobAction::kUpdate ? 4000 : SIZE_MAX;
}

std::vector<std::vector<JobSelector>> in_portions(const std::vector<JobSelector>& jobs,
                                                  size_t most) {
  std::vector<std::vector<JobSelector>> portions;
  for (const JobSelector& job : jobs) {
    if (portions.empty() || portions.back().size() == most) portions.emplace_back();
    portions.back().push_back(job);
  }
  return portions;
}

Result<> send_job_change(const VerbCall& call, ChangeJobs request) {
  request.from_job = own_job();
  if (request.action != JobAction::kTop) api::sort_if_many(request.jobs);
  Result<> outcome;
  for (auto& portion : in_portions(request.jobs, most_jobs_of_request(request.action))) {
    request.jobs = std::move(portion);
    BH_LET(const Changed changed, reported(call.session.ask<Changed>(request)));
    for (const auto& [subject, refusal] : changed.exceptions)
      outcome = complain(call, "", refusal, " for job " + subject);
  }
  return outcome;
}

// One for each run of jobs whose edits come out the same.
Result<std::vector<ChangeJobs>> draft_changes(api::Session& session,
                                              const std::vector<JobSelector>& jobs,
                                              const api::Assignments& assignments) {
  BH_LET(const JobPage queue, fetch_queue(session, {.filter = {.jobs = jobs}}));
  // Without edits, for the controller to say why they cannot be changed.
  std::vector<ChangeJobs> requests(1);
  for (const JobSelector& selector : jobs) {
    const auto is_selected = [&](const JobView& view) { return selects(selector, view.job); };
    if (std::ranges::none_of(queue.jobs, is_selected)) requests.front().jobs.push_back(selector);
  }
  std::string last_edits;
  for (const JobView& view : queue.jobs) {
    ChangeJobs request;
    BH_LET(request.edits, api::read_job_edits(assignments, view.job, queue.now));
    const std::string edits = encode(Request(request));
    if (std::exchange(last_edits, edits) != edits) requests.push_back(std::move(request));
    requests.back().jobs.push_back(api::selector_of(view.job));
  }
  return requests;
}

Result<> edit_each_job(const VerbCall& call, std::vector<JobSelector> jobs,
                       const api::Assignments& assignments) {
  constexpr size_t kJobsOfListing = 500;
  api::sort_if_many(jobs);
  Result<> outcome;
  for (const auto& portion : in_portions(jobs, kJobsOfListing)) {
    BH_LET(std::vector<ChangeJobs> requests, draft_changes(call.session, portion, assignments));
    for (const ChangeJobs& request : requests) {
      Result<> sent = send_job_change(call, request);
      if (sent) sent = write_resize_scripts(call.session, request);
      if (!sent) outcome = std::move(sent);
    }
  }
  return outcome;
}

Result<std::vector<JobSelector>> take_jobs(api::Session& session, api::Assignments& assignments) {
  if (const auto ids = api::take_value(assignments, "JobId", 3)) return parse_whole_jobs(*ids);
  const std::string name = api::take_value(assignments, "JobName", 4).value_or("");
  ListJobs listing{.filter = {.names = {name}}};
  if (const auto user = api::take_value(assignments, "UserID", 4)) {
    BH_LET(listing.filter.users.emplace_back(), api::parse_user(*user));
  }
  BH_LET(std::vector<JobSelector> jobs, find_named_jobs(session, listing));
  if (jobs.empty()) return fail("No jobs with name {}", name);
  return jobs;
}

}  // namespace

Result<> update_jobs(const VerbCall& call, api::Assignments assignments) {
  BH_LET(const std::vector<JobSelector> jobs, take_jobs(call.session, assignments));
  if (assignments.empty()) return fail("No changes specified");
  BH_LET(const std::optional<JobEdits> edits, api::read_edits_for_any_job(assignments));
  if (!edits) return edit_each_job(call, jobs, assignments);
  return send_job_change(call, {.jobs = jobs, .edits = *edits});
}

Result<> update_steps(const VerbCall& call, const std::string& ids,
                      const api::Assignments& assignments) {
  if (assignments.empty()) return fail("No changes specified");
  ChangeJobs request{.action = JobAction::kLimitSteps};
  BH_LET(request.jobs, api::parse_job_selectors(ids));
  if (request.jobs.empty()) return fail("No step id was given");
  BH_LET(request.edits, api::read_step_edits(assignments));
  return send_change(call, request, "slurm_update error: ");
}

Result<> scontrol_act_on_jobs(const VerbCall& call, JobAction action) {
  std::vector<std::string> ids;
  ListJobs named;
  ChangeJobs request{.action = action};
  const bool requeues = action == JobAction::kRequeue || action == JobAction::kRequeueHeld;
  for (const std::string& word : call.words) {
    const size_t equals = word.find('=');
    const std::string key = equals != std::string::npos ? word.substr(0, equals) : "";
    if (requeues && api::abbreviates(word, "Incomplete", 3)) {
      request.spares_completed = true;
    } else if (action == JobAction::kRequeueHeld && api::abbreviates(key, "State", 5)) {
      const std::string state = to_upper(word.substr(equals + 1));
      if (state != "SPECIALEXIT" && state != "SE") return fail("Invalid State value: {}", word);
      request.as_special_exit = true;
    } else if (api::abbreviates(key, "JobName", 4) || api::abbreviates(key, "Name", 4)) {
      named.filter.names.push_back(word.substr(equals + 1));
    } else {
      ids.push_back(api::abbreviates(key, "JobId", 3) ? word.substr(equals + 1) : word);
    }
  }
  if (!named.filter.names.empty()) {
    const bool needs_waiting = action == JobAction::kHold || action == JobAction::kUserHold ||
                               action == JobAction::kRelease || action == JobAction::kTop;
    if (needs_waiting) named.filter.states = {JobState::kPending};
    BH_LET(request.jobs, find_named_jobs(call.session, named));
    if (ids.empty() && request.jobs.empty()) return {};
  }
  if (request.jobs.empty() || !ids.empty()) {
    BH_LET(const std::vector<JobSelector> numbered, parse_whole_jobs(join(ids, ",")));
    request.jobs.insert(request.jobs.end(), numbered.begin(), numbered.end());
  }
  return send_job_change(call, request);
}

}  // namespace bulkhead::front::inline cli
