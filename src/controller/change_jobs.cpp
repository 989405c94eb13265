#include <algorithm>
#include <set>

#include "base/result.h"
#include "controller/admission.h"
#include "controller/dependencies.h"
#include "controller/handlers.h"
#include "controller/job_table.h"
#include "controller/lifecycle.h"
#include "model/job_filter.h"

namespace bulkhead {
namespace {

constexpr const char* kNotPending = "Job is no longer pending execution";

Decision<> set_hold(State& state, const Caller& caller, JobAction action, Job& job) {
  const bool is_admin = state.is_admin(caller.uid);
  if (job.hold == Hold::kByAdmin && !is_admin) return denied();
  Hold hold = Hold::kNone;
  if (action != JobAction::kRelease) {
    hold = is_admin && action != JobAction::kUserHold ? Hold::kByAdmin : Hold::kByUser;
  }
  edit_job(state, job, [&](Job& edited) { edited.hold = hold; });
  return {};
}

Decision<> requeue(State& state, const Caller& caller, JobAction action, Job& job) {
  if (job.spec->kind != JobKind::kBatch) return refuse("Only batch jobs are accepted or processed");
  if (!job.spec->requeue.value_or(false))
    return refuse("Requested operation is presently disabled");
  if (job.state == JobState::kCompleting) return tl::unexpected(state.absence_of(job.id));
  if (action == JobAction::kRequeueHeld) BH_TRY(set_hold(state, caller, JobAction::kUserHold, job));
  if (job.run) end_job(state, job, {.state = JobState::kRequeued, .cause = "requeued"});
  return {};
}

Decision<> edit_time_limit(const State& state, const Caller& caller, const JobEdits& edits,
                           JobSpec& spec) {
  const uint32_t before = spec.time_limit_minutes.value_or(kNoTimeLimit);
  uint32_t after = edits.time_limit_minutes.value_or(before);
  if (edits.added_minutes && after != kNoTimeLimit) {
    after = std::clamp<int64_t>(int64_t{after} + *edits.added_minutes, 1, INT32_MAX);
  }
  if (after > before && !state.is_admin(caller.uid)) return denied();
  spec.time_limit_minutes = after;
  return {};
}

Decision<JobSpec> edited_spec(const State& state, const Asked& asked, const JobEdits& edits,
                              const Job& job) {
  JobSpec spec = *job.spec;
  spec.name = edits.name.value_or(spec.name);
  spec.comment = edits.comment.value_or(spec.comment);
  spec.partition = edits.partition.value_or(spec.partition);
  spec.begin_time = edits.begin_time.value_or(spec.begin_time);
  spec.nice = edits.nice.value_or(spec.nice);
  if (edits.requeue) spec.requeue = edits.requeue;
  BH_TRY(edit_time_limit(state, asked.caller, edits, spec));
  if (spec.nice < job.spec->nice && !state.is_admin(asked.caller.uid)) return denied();
  BH_TRY(check_lengths(spec));
  if (edits.partition) {
    // With the rights of whoever asks.
    spec.uid = asked.caller.uid;
    BH_TRY(admit(state, spec, asked.facts.group_names));
    spec.uid = job.spec->uid;
  }
  return spec;
}

// Follows what the named jobs wait for, to see whether that comes back to `job`.
bool would_wait_for_itself(const State& state, const Job& job, const Dependencies& dependencies) {
  std::set<JobId> seen;
  std::vector<Dependency> open = dependencies.items;
  while (!open.empty()) {
    const JobId target = open.back().job;
    open.pop_back();
    if (!seen.insert(target).second) continue;
    for (const JobId id : state.select({target})) {
      if (id == job.id) return true;
      const auto& next = state.jobs.at(id).dependencies;
      if (next) open.insert(open.end(), next->items.begin(), next->items.end());
    }
  }
  return false;
}

Decision<> update(State& state, const Asked& asked, const JobEdits& edits, Job& job) {
  if (job.run && (edits.partition || edits.dependency || edits.begin_time)) {
    return refuse(kNotPending);
  }
  if (edits.array_throttle && !job.array) return refuse("Job is not a job array");
  BH_LET(JobSpec spec, edited_spec(state, asked, edits, job));
  if (edits.dependency) {
    BH_LET(auto dependencies, read_dependencies(state, *edits.dependency, asked.facts.ended));
    if (would_wait_for_itself(state, job, dependencies)) return refuse("Circular job dependency");
    if (pairs_tasks(dependencies) && job.array && !array_task(job)) {
      return refuse("Job dependency problem", "aftercorr can be given to an array only by sbatch");
    }
    set_dependencies(state, job, std::move(dependencies), asked.facts.ended);
    spec.begin_time = edits.begin_time.value_or(job.spec->begin_time);
  }
  const std::string old_name = job.spec->name;
  edit_job(state, job, [&](Job& edited) {
    edited.spec = std::make_shared<const JobSpec>(std::move(spec));
    if (edits.array_throttle) edited.array->throttle = *edits.array_throttle;
  });
  if (job.run) state.order_all(job, SetDeadline{deadline_of(job)});
  if (edits.name) {
    settle_singletons(state, job.spec->uid, old_name);
    settle_singletons(state, job.spec->uid, *edits.name);
  }
  return {};
}

Decision<> change(State& state, const Asked& asked, const ChangeJobs& request,
                  const JobSelector& selector, Job& record) {
  if (!state.may_change(asked.caller, record)) return denied();
  const bool splits = selector.tasks && record.state == JobState::kPending;
  Job& job = splits ? split_off(state, record, *selector.tasks) : record;
  switch (request.action) {
    case JobAction::kUpdate:
      return update(state, asked, request.edits, job);
    case JobAction::kHold:
    case JobAction::kUserHold:
    case JobAction::kRelease:
      return set_hold(state, asked.caller, request.action, job);
    case JobAction::kRequeue:
    case JobAction::kRequeueHeld:
      return requeue(state, asked.caller, request.action, job);
    default:
      break;
  }
  return refuse("Requested operation not supported on this system");
}

}  // namespace

Decision<> handle(State& state, Asked& asked, ChangeJobs& request) {
  Changed changed;
  for (const JobSelector& selector : request.jobs) {
    const std::vector<JobId> ids = state.select(selector);
    if (ids.empty())
      changed.exceptions.push_back({to_string(selector), state.absence_of(selector.id)});
    for (const JobId id : ids) {
      Job& job = state.jobs.at(id);
      const auto done = change(state, asked, request, selector, job);
      if (!done) changed.exceptions.push_back({display_id(job), done.error()});
    }
  }
  state.reply(asked.caller.id, std::move(changed));
  return {};
}

}  // namespace bulkhead
