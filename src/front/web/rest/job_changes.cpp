// Submitting, updating and cancelling.
#include <optional>
#include <utility>

#include "api/changes/cancel_request.h"
#include "api/changes/edits.h"
#include "api/views/selection.h"
#include "base/text.h"
#include "front/web/rest/job_fields.h"
#include "front/web/rest/operations.h"
#include "front/web/rest/submission.h"
#include "model/het_job.h"

namespace bulkhead::front::inline web {
namespace {

constexpr size_t kMostUpdateErrors = 100;

// The members of a request to signal many jobs that choose them.
constexpr std::pair<std::string_view, api::JobCriterion> kSignalMembers[] = {
    {"account", &api::JobCriteria::account},         {"job_name", &api::JobCriteria::name},
    {"job_state", &api::JobCriteria::state},         {"nodes", &api::JobCriteria::nodelist},
    {"partition", &api::JobCriteria::partition},     {"qos", &api::JobCriteria::qos},
    {"reservation", &api::JobCriteria::reservation}, {"user_id", &api::JobCriteria::user},
    {"user_name", &api::JobCriteria::user},          {"wckey", &api::JobCriteria::wckey},
};

api::Answer<WebResponse> submit_described_job(WebCall& call, SlurmReply& reply) {
  BH_LET(Request request, read_submission(call.body, call.caller, reply));
  for (Submit& job : submissions_in(request)) job.spec.submit_line = "POST " + call.path;
  BH_LET(const Submitted submitted, call.session.ask<Submitted>(request));
  if (!submitted.advice.empty()) reply.warnings().push_back(submitted.advice);
  reply.add_submitted(submitted);
  return reply.respond();
}

Refusal about_job(const Unchanged& exception) {
  const Refusal& refusal = exception.refusal;
  return {refusal.kind, refusal.message,
          format("JobId={}: {}", exception.subject, refusal.detail_or_message())};
}

api::Answer<void> send_update(api::Session& session, ChangeJobs change,
                              std::vector<Refusal>& errors) {
  BH_LET(const Changed changed, session.ask<Changed>(std::move(change)));
  for (const Unchanged& exception : changed.exceptions) {
    if (errors.size() < kMostUpdateErrors) errors.push_back(about_job(exception));
  }
  return {};
}

// Each record's edits are sent at once, as those of a whole array may not fit the memory.
api::Answer<void> edit_each_record(api::Session& session, const JobSelector& jobs,
                                   const api::Assignments& assignments,
                                   std::vector<Refusal>& errors) {
  ListJobs listing{.filter = {.jobs = {jobs}}};
  bool has_found = false;
  do {
    BH_LET(const JobPage page, session.ask<JobPage>(listing));
    for (const JobView& view : page.jobs) {
      has_found = true;
      BH_LET(JobEdits edits, as_answer(api::read_job_edits(assignments, view.job, page.now)));
      BH_TRY(send_update(session, {.jobs = {api::selector_of(view.job)}, .edits = std::move(edits)},
                         errors));
      // The other records have the same owner.
      if (!errors.empty() && errors.back().kind == RefusalKind::kDenied) return {};
    }
    listing.cursor = page.next;
  } while (listing.cursor);
  if (has_found) return {};
  return refuse(kInvalidJobId, format("JobId={} neither waits nor runs", to_string(jobs)),
                RefusalKind::kUnknownJob);
}

api::Answer<WebResponse> update_described_job(WebCall& call, SlurmReply& reply) {
  BH_LET(const JobSelector jobs, as_answer(api::parse_one_job(call.captures.at("job_id"))));
  BH_LET(JsonMembers fields, as_answer(read_job_members(call.body).and_then(normalise_job_fields)));
  const MemberWords hold = take_member(fields, "hold");
  BH_LET(const api::Assignments assignments, as_answer(assignments_of_fields(fields, reply)));
  if (assignments.empty() && hold.empty()) return refuse("No changes specified");
  BH_LET(const bool is_held, as_answer(hold.empty() ? false : truth_of_field("hold", hold)));
  BH_LET(std::optional<JobEdits> edits, as_answer(api::read_edits_for_any_job(assignments)));
  std::vector<Refusal> errors;
  // An edit may let the job start, so a hold comes first, and a release only after all of them.
  if (is_held) BH_TRY(send_update(call.session, {{jobs}, JobAction::kHold}, errors));
  if (errors.empty() && !assignments.empty()) {
    BH_TRY(edits ? send_update(call.session, {.jobs = {jobs}, .edits = std::move(*edits)}, errors)
                 : edit_each_record(call.session, jobs, assignments, errors));
  }
  if (errors.empty() && !hold.empty() && !is_held)
    BH_TRY(send_update(call.session, {{jobs}, JobAction::kRelease}, errors));
  return reply.respond(errors);
}

api::Answer<Changed> signal_as_scancel(api::Session& session, api::CancelWords words,
                                       const MemberWords& flags) {
  for (const std::string& flag : flags) {
    if (flag == "FULL_JOB") {
      words.scope = SignalScope::kEverything;
    } else if (flag == "BATCH_JOB") {
      if (words.scope != SignalScope::kEverything) words.scope = SignalScope::kBatchScript;
    } else if (flag != "HURRY" && flag != "NO_SIBLING_JOBS" && flag != "VERBOSE") {
      return refuse(format("flags: {} is not supported", flag));
    }
  }
  BH_LET(const auto request, as_answer(api::read_cancel_request(words)));
  return request ? session.ask<Changed>(*request) : Changed();
}

api::Answer<WebResponse> signal_one_job(WebCall& call, SlurmReply& reply) {
  if (!trim(call.body).empty() && trim(call.body) != "{}")
    return refuse("The signal and the flags go in the query, not in a body");
  // An empty signal, as from a variable that is not set, is an error and cancels nothing.
  const api::CancelWords words{.jobs = call.captures.at("job_id"),
                               .signal = call.parameter("signal")};
  BH_LET(const Changed changed,
         signal_as_scancel(call.session, words, listed_in_query(call, "flags")));
  std::vector<Refusal> errors;
  for (const Unchanged& exception : changed.exceptions) {
    if (exception.refusal.kind == RefusalKind::kAlreadyEnded) {
      reply.warnings().push_back(about_job(exception).detail);
    } else {
      errors.push_back(about_job(exception));
    }
  }
  reply.add_statuses(changed);
  return reply.respond(errors);
}

api::Answer<WebResponse> signal_many_jobs(WebCall& call, SlurmReply& reply) {
  BH_LET(JsonMembers members, as_answer(read_json_members(call.body)));
  const auto take = [&](std::string_view name) -> std::optional<std::string> {
    if (!members.contains(name)) return std::nullopt;
    return take_joined(members, name);
  };
  api::CancelWords words{.jobs = take("jobs"), .signal = take("signal")};
  for (const auto& [name, member] : kSignalMembers) {
    std::optional<std::string>& list = words.criteria.*member;
    if (const auto items = take(name)) list = list ? *list + ',' + *items : *items;
  }
  const MemberWords flags = take_member(members, "flags");
  // Without a filter that was misspelt, too many jobs would match.
  if (!members.empty()) return refuse(format("Unknown key \"{}\"", members.begin()->first));
  BH_LET(const Changed changed, signal_as_scancel(call.session, words, flags));
  reply.add_statuses(changed);
  return reply.respond();
}

}  // namespace

std::vector<RestOperation> job_changing_operations() {
  const std::vector<RouteParameter> of_signal{
      kJobIdParameter,
      {"signal", "Send this in place of cancelling"},
      {"flags", "BATCH_JOB signals the script, and FULL_JOB everything"}};
  return {
      {"POST", "/slurm/job/submit", submit_described_job, "Submit a batch job", "submitted",
       "submission"},
      {"POST", "/slurm/job/{job_id}", update_described_job, "Change, hold or release a job", "done",
       "job_description", std::vector{kJobIdParameter}},
      {"DELETE", "/slurm/job/{job_id}", signal_one_job, "Cancel a job, or signal it", "signalled",
       "", of_signal},
      {"DELETE", "/slurm/jobs", signal_many_jobs, "Cancel or signal the jobs that match",
       "signalled", "job_selection", std::vector<RouteParameter>(), false},
  };
}

}  // namespace bulkhead::front::inline web
