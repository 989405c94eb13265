// Submitting, updating and cancelling.
#include <optional>
#include <utility>

#include "base/text.h"
#include "cli/control/cancel_request.h"
#include "cli/control/verbs.h"
#include "cli/listing/selection.h"
#include "web/rest/job_fields.h"
#include "web/rest/operations.h"
#include "web/rest/submission.h"

namespace bulkhead {
namespace {

// The members of a request to signal many jobs, as scancel's options.
constexpr std::pair<std::string_view, std::string_view> kSignalMembers[] = {
    {"account", "account"},         {"job_name", "name"},       {"job_state", "state"},
    {"nodes", "nodelist"},          {"partition", "partition"}, {"qos", "qos"},
    {"reservation", "reservation"}, {"signal", "signal"},       {"user_id", "user"},
    {"user_name", "user"},          {"wckey", "wckey"},
};

Answer<WebResponse> submit_described_job(WebCall& call, SlurmReply& reply) {
  BH_LET(Submit request, as_answer(read_submission(call.body, call.caller, reply)));
  request.spec.submit_line = "POST " + call.path;
  BH_LET(const Submitted submitted, call.session.ask<Submitted>(std::move(request)));
  if (!submitted.advice.empty()) reply.warnings().push_back(submitted.advice);
  reply.add_submitted(submitted);
  return reply.respond();
}

Refusal about_job(const Unchanged& exception) {
  const Refusal& refusal = exception.refusal;
  return {refusal.kind, refusal.message,
          format("JobId={}: {}", exception.subject,
                 refusal.detail.empty() ? refusal.message : refusal.detail)};
}

// Some edits start from the job's present values, so each record of an array has its own.
Answer<std::vector<ChangeJobs>> plan_edits(Session& session, const JobSelector& jobs,
                                           const Assignments& assignments) {
  std::vector<ChangeJobs> changes;
  std::optional<Refusal> fault;
  UnixTime now = 0;
  const auto plan = [&](const JobSelector& selector, const Job& job) {
    const Result<JobEdits> edits = read_job_edits(assignments, job, now);
    if (edits) changes.push_back({.jobs = {selector}, .edits = *edits});
    if (!edits) fault = Refusal{.message = edits.error().message};
  };
  BH_TRY(session.for_each_page(ListJobs{.filter = {.jobs = {jobs}}}, [&](JobPage& page) {
    now = page.now;
    for (const JobView& view : page.jobs) plan(selector_of(view.job), view.job);
  }));
  if (fault) return tl::unexpected(*fault);
  if (!changes.empty()) return changes;
  return refuse("Invalid job id specified",
                format("JobId={} neither waits nor runs", to_string(jobs)),
                RefusalKind::kUnknownJob);
}

Answer<WebResponse> update_described_job(WebCall& call, SlurmReply& reply) {
  BH_LET(const JobSelector jobs, as_answer(parse_one_job(call.captures.at("job_id"))));
  BH_LET(JsonMembers fields, as_answer(read_job_members(call.body).and_then(normalise_job_fields)));
  const MemberWords hold = take_member(fields, "hold");
  BH_LET(const Assignments assignments, as_answer(assignments_of_fields(fields, reply)));
  if (assignments.empty() && hold.empty()) return refuse("No changes specified");
  std::vector<ChangeJobs> changes;
  if (!assignments.empty()) {
    BH_LET(changes, plan_edits(call.session, jobs, assignments));
  }
  if (!hold.empty()) {
    BH_LET(const bool is_held, as_answer(truth_of_field("hold", hold)));
    changes.push_back({.jobs = {jobs}, .action = is_held ? JobAction::kHold : JobAction::kRelease});
  }
  std::vector<Refusal> errors;
  for (const ChangeJobs& change : changes) {
    // A job is not released with only a part of its edits.
    if (change.action == JobAction::kRelease && !errors.empty()) break;
    BH_LET(const Changed changed, call.session.ask<Changed>(change));
    for (const Unchanged& exception : changed.exceptions) errors.push_back(about_job(exception));
  }
  return reply.respond(errors);
}

Answer<Changed> signal_as_scancel(Session& session, CommandLine line, const MemberWords& flags) {
  for (const std::string& flag : flags) {
    if (flag == "BATCH_JOB" || flag == "FULL_JOB") {
      line.flags.push_back({flag == "BATCH_JOB" ? "batch" : "full", ""});
    } else if (flag != "HURRY" && flag != "NO_SIBLING_JOBS" && flag != "VERBOSE") {
      return refuse(format("flags: {} is not supported", flag));
    }
  }
  BH_LET(const auto request, as_answer(read_cancel_request(line)));
  return request ? session.ask<Changed>(*request) : Changed();
}

Answer<WebResponse> signal_one_job(WebCall& call, SlurmReply& reply) {
  if (!trim(call.body).empty() && trim(call.body) != "{}")
    return refuse("The signal and the flags go in the query, not in a body");
  CommandLine line{.operands = {call.captures.at("job_id")}};
  const std::string signal = call.parameter("signal").value_or("");
  if (!signal.empty()) line.flags.push_back({"signal", signal});
  BH_LET(const Changed changed,
         signal_as_scancel(call.session, line, listed_in_query(call, "flags")));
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

Answer<WebResponse> signal_many_jobs(WebCall& call, SlurmReply& reply) {
  BH_LET(JsonMembers members, as_answer(read_json_members(call.body)));
  CommandLine line;
  if (members.contains("jobs")) line.operands = {join(take_member(members, "jobs"), ",")};
  for (const auto& [name, flag] : kSignalMembers) {
    if (members.contains(name)) line.flags.push_back({flag, join(take_member(members, name), ",")});
  }
  const MemberWords flags = take_member(members, "flags");
  // Without a filter that was misspelt, too many jobs would match.
  if (!members.empty()) return refuse(format("Unknown key \"{}\"", members.begin()->first));
  BH_LET(const Changed changed, signal_as_scancel(call.session, line, flags));
  reply.add_statuses(changed);
  return reply.respond();
}

}  // namespace

std::vector<RestOperation> job_changing_operations() {
  return {
      {"POST", "/slurm/job/submit", submit_described_job, "Submit a batch job", "submitted",
       "submission"},
      {"POST",
       "/slurm/job/{job_id}",
       update_described_job,
       "Change, hold or release a job",
       "done",
       "job_description",
       {job_id_parameter()}},
      {"DELETE",
       "/slurm/job/{job_id}",
       signal_one_job,
       "Cancel a job, or signal it",
       "signalled",
       "",
       {job_id_parameter(),
        {"signal", "Send this in place of cancelling"},
        {"flags", "BATCH_JOB signals the script, and FULL_JOB everything"}}},
      {"DELETE",
       "/slurm/jobs",
       signal_many_jobs,
       "Cancel or signal the jobs that match",
       "signalled",
       "job_selection",
       {},
       false},
  };
}

}  // namespace bulkhead
