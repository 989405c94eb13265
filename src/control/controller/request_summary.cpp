#include "control/controller/request_summary.h"

#include <algorithm>
#include <concepts>

#include "base/hostlist.h"
#include "control/controller/trail_fields.h"

namespace bulkhead::control::inline controller {
namespace {

using Summary = std::optional<ExpectedChange>;

template <class T, class... Kinds>
concept OneOf = (std::same_as<T, Kinds> || ...);

// A new kind of request must be named here, or get a summary of its own.
template <OneOf<Submit, SubmitHetJob, ListJobs, ListHistory, ListTrail, ShowCluster, AwaitJob,
                CreateStep, CreateHetStep, ReleaseJob, LoseNode, ReadScript, ExplainJob, NotifyJob,
                ShowDiagnostics, AccountsRequest, UpkeepRequest, Observation>
              Unrecorded>
Summary summary_of(const State& /*state*/, const Unrecorded& /*request*/) {
  return std::nullopt;
}

// Of one job, it also names the account and the owner.
ExpectedChange change_of_jobs(const State& state, const char* action,
                              const std::vector<JobSelector>& named, std::string info) {
  ExpectedChange change{{.action = action, .info = std::move(info)}};
  for (const JobSelector& selector : named) change.subjects.push_back(to_string(selector));
  if (const Job* job = named.size() == 1 ? find_in(state.jobs, named[0].id) : nullptr) {
    change.transaction.account = job->spec->account;
    change.transaction.user = job->spec->user;
  }
  return change;
}

std::string describe_filter(const JobFilter& filter) {
  std::vector<std::string> users;
  for (const UserId uid : filter.users) users.push_back(std::to_string(uid));
  std::vector<std::string> states;
  for (const JobState state : filter.states) states.emplace_back(state_name(state));
  const std::pair<const char*, const std::vector<std::string>*> lists[] = {
      {"UserId", &users},
      {"State", &states},
      {"JobName", &filter.names},
      {"Partition", &filter.partitions},
      {"Account", &filter.accounts},
      {"QOS", &filter.qos},
      {"NodeList", &filter.nodes},
      {"Reservation", &filter.reservations},
      {"WCKey", &filter.wckeys}};
  TrailFields fields;
  for (const auto& [key, list] : lists) {
    if (!list->empty()) fields.add(key, *list);
  }
  return fields.text();
}

Summary summary_of(const State& state, const SignalJobs& request) {
  TrailFields fields;
  fields.add("Signal", request.signal);
  const std::string filter = describe_filter(request.filter);
  if (!request.filter.jobs.empty() && !filter.empty()) fields.put("Only", format("({})", filter));
  ExpectedChange change = change_of_jobs(state, request.signal ? "Signal Job" : "Cancel Job",
                                         request.filter.jobs, fields.text());
  change.transaction.where = filter;
  return change;
}

const char* action_name(JobAction action) {
  switch (action) {
    case JobAction::kUpdate:
      break;
    case JobAction::kHold:
    case JobAction::kUserHold:
      return "Hold Job";
    case JobAction::kRelease:
      return "Release Job";
    case JobAction::kRequeue:
      return "Requeue Job";
    case JobAction::kRequeueHeld:
      return "Requeue And Hold Job";
    case JobAction::kSuspend:
      return "Suspend Job";
    case JobAction::kResume:
      return "Resume Job";
    case JobAction::kTop:
      return "Top Job";
    case JobAction::kLimitSteps:
      return "Modify Step";
  }
  return "Modify Job";
}

Summary summary_of(const State& state, const ChangeJobs& request) {
  const Job* job = request.jobs.empty() ? nullptr : find_in(state.jobs, request.jobs[0].id);
  const std::string info = job != nullptr
                               ? describe_edits(request.edits, *state.specs.whole(*job).spec)
                               : describe_edits(request.edits, JobSpec());
  return change_of_jobs(state, action_name(request.action), request.jobs, info);
}

Summary summary_of(const State& state, const AmendJobs& request) {
  TrailFields fields;
  fields.add("DerivedExitCode", request.amendment.derived_status);
  fields.add("WCKey", request.wckey);
  fields.add("Comment", request.comment);
  fields.add("AdminComment", request.admin_comment);
  fields.add("SystemComment", request.amendment.system_comment);
  fields.add("Extra", request.amendment.extra);
  return change_of_jobs(state, "Modify Job", request.jobs, fields.text());
}

Summary summary_of(const State& /*state*/, const ChangeNodes& request) {
  TrailFields fields;
  const char* out = request.down ? "DOWN" : request.fails ? "FAIL" : "DRAIN";
  if (!request.keeps_state)
    fields.put("State", request.drain ? out : request.only_undrains ? "UNDRAIN" : "RESUME");
  if (!request.reason.empty()) fields.add("Reason", request.reason);
  fields.add("ResumeAfter", request.resume_seconds);
  fields.add("Comment", request.comment);
  fields.add("Features", request.features);
  fields.add("Weight", request.weight);
  if (!request.gres.empty()) fields.add("Gres", request.gres);
  return ExpectedChange{{.action = "Modify Node", .info = fields.text()}, request.nodes, true};
}

// `present` is null if there is none.
template <class Record>
Summary summary_of_edit(const char* kind, Edit edit, const Record& wanted, const Record* present) {
  const bool deletes = edit == Edit::kDelete;
  const bool replaces = edit == Edit::kReplace && present != nullptr;
  const Record blank;
  const TrailFields shown = trail_fields_of(deletes && present != nullptr ? *present : wanted);
  return ExpectedChange{
      {.action = format("{} {}",
                        deletes    ? "Remove"
                        : replaces ? "Modify"
                                   : "Add",
                        kind),
       .where = wanted.name,
       .info = shown.text_against(trail_fields_of(replaces ? *present : blank), replaces)}};
}

Summary summary_of(const State& state, const ChangePartition& request) {
  const std::vector<Partition>& all = state.config.partitions;
  const auto found = std::ranges::find(all, request.partition.name, &Partition::name);
  return summary_of_edit("Partition", request.edit, request.partition,
                         found != all.end() ? &*found : nullptr);
}

Summary summary_of(const State& state, const ChangeReservation& request) {
  const Reservation& wanted = request.reservation;
  if (request.skips) return ExpectedChange{{.action = "Skip Reservation", .where = wanted.name}};
  return summary_of_edit("Reservation", request.edit, wanted, state.bookings.find(wanted.name));
}

}  // namespace

std::optional<ExpectedChange> summarise_request(const State& state, const Request& request) {
  return std::visit([&](const auto& body) { return summary_of(state, body); }, request);
}

}  // namespace bulkhead::control::inline controller
