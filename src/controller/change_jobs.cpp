// scontrol hold, release, requeue, suspend, resume and top.
#include <algorithm>

#include "base/result.h"
#include "controller/handlers.h"
#include "controller/job_table.h"
#include "controller/lifecycle.h"
#include "controller/requeue.h"
#include "controller/suspension.h"
#include "controller/update_job.h"
#include "model/job_filter.h"
#include "model/refusal_words.h"

namespace bulkhead {
namespace {

Decision<> set_hold(State& state, const JobRights& rights, JobAction action, Job& job) {
  const bool oversees = rights.oversees(*job.spec);
  if (job.hold == Hold::kByAdmin && !oversees) return denied("an operator holds the job");
  Hold hold = Hold::kNone;
  if (action != JobAction::kRelease) {
    hold = oversees && action != JobAction::kUserHold ? Hold::kByAdmin : Hold::kByUser;
  }
  edit_job(state, job, [&](Job& edited) {
    edited.hold = hold;
    if (hold != Hold::kNone && !edited.run) edited.eligible_time = 0;
    // As in Slurm, a release has the priority computed again.
    if (hold == Hold::kNone && oversees && edited.spec->fixed_priority != 0)
      own_spec(edited).fixed_priority = 0;
  });
  return {};
}

Decision<> check_requeue(const JobSpec& spec) {
  if (spec.kind != JobKind::kBatch) return refuse("Only batch jobs are accepted or processed");
  if (!spec.requeue.value_or(false))
    return refuse(kOperationDisabled, "the job was submitted with --no-requeue");
  return {};
}

Decision<> requeue(State& state, const JobRights& rights, JobAction action, Job& job) {
  BH_TRY(check_requeue(*job.spec));
  if (job.state == JobState::kCompleting) return tl::unexpected(state.absence_of(job.id));
  if (!job.run && action == JobAction::kRequeue) return refuse(kJobIsPending);
  if (action == JobAction::kRequeueHeld) BH_TRY(set_hold(state, rights, JobAction::kUserHold, job));
  if (job.run) end_job(state, job, {.state = JobState::kRequeued, .cause = kCauseRequeued});
  return {};
}

// As in Slurm, a job can be requeued for as long as squeue remembers it.
bool can_return(const State& state, const JobSelector& selector, const Job& ended) {
  return selects(selector, ended) && !state.jobs.contains(ended.id) && is_final(ended.state) &&
         ended.end_time + state.config.min_job_age_seconds >= state.now;
}

Decision<> requeue_ended(State& state, const JobRights& rights, JobAction action,
                         const JobSelector& selector, const Job& ended) {
  if (!rights.may_manage(*ended.spec)) return denied();
  BH_TRY(check_requeue(*ended.spec));
  if (selector.tasks && !ended.array->tasks.difference(*selector.tasks).empty()) {
    return refuse(kOperationDisabled,
                  "tasks that were cancelled together can only be requeued together");
  }
  if (state.accounts.is_orphaned(*ended.spec))
    return refuse(kOperationDisabled, "its account or QOS has been deleted");
  if (const PartitionStock* partition = state.inventory.find_partition(partition_of(ended))) {
    BH_TRY(state.accounts.check_submission(*ended.spec, *partition->spec, tasks_in(ended)));
  }
  Job next = fresh_attempt(state, ended);
  if (action == JobAction::kRequeueHeld && next.hold == Hold::kNone) next.hold = Hold::kByUser;
  add_job(state, std::move(next));
  return {};
}

Decision<> suspend_or_resume(State& state, const JobRights& rights, JobAction action, Job& job) {
  if (!rights.oversees(*job.spec)) return denied("only an operator may suspend or resume a job");
  if (!job.run) return refuse(kJobIsPending);
  if (job.outcome) return tl::unexpected(state.absence_of(job.id));
  if (action == JobAction::kResume) {
    if (job.state != JobState::kSuspended) return refuse("Job is not suspended");
    resume_job(state, job);
  } else {
    suspend_job(state, job, 0);
  }
  return {};
}

Decision<> change(State& state, const Asked& asked, const JobRights& rights,
                  const ChangeJobs& request, const JobSelector& selector, Job& record) {
  if (!rights.may_manage(*record.spec)) return denied();
  const bool splits = selector.tasks && record.state == JobState::kPending;
  Job& job = splits ? split_off(state, record, *selector.tasks) : record;
  switch (request.action) {
    case JobAction::kUpdate:
      if (request.edits.priority == 0U) BH_TRY(set_hold(state, rights, JobAction::kHold, job));
      return update_job(state, asked, rights, request.edits, job);
    case JobAction::kHold:
    case JobAction::kUserHold:
    case JobAction::kRelease:
      return set_hold(state, rights, request.action, job);
    case JobAction::kRequeue:
    case JobAction::kRequeueHeld:
      return requeue(state, rights, request.action, job);
    case JobAction::kSuspend:
    case JobAction::kResume:
      return suspend_or_resume(state, rights, request.action, job);
    case JobAction::kTop:
      return put_on_top(state, job);
  }
  return refuse(kOperationUnsupported);
}

}  // namespace

Decision<> handle(State& state, Asked& asked, ChangeJobs& request) {
  const JobRights rights(state, asked);
  const JobAction action = request.action;
  Changed changed;
  for (const JobSelector& selector : request.jobs) {
    const std::vector<JobId> ids = state.select(selector);
    bool found = !ids.empty();
    for (const JobId id : ids) {
      Job& job = state.jobs.at(id);
      // Of a whole array, these are for the tasks that have started.
      const bool needs_run = action == JobAction::kRequeue || action == JobAction::kSuspend ||
                             action == JobAction::kResume;
      if (needs_run && !job.run && ids.size() > 1) continue;
      const auto done = change(state, asked, rights, request, selector, job);
      if (!done) changed.exceptions.push_back({display_id(job), done.error()});
    }
    for (const Job& ended : asked.facts.ended_records) {
      const bool requeues = action == JobAction::kRequeue || action == JobAction::kRequeueHeld;
      if (!requeues || !can_return(state, selector, ended)) continue;
      found = true;
      const auto done = requeue_ended(state, rights, action, selector, ended);
      if (!done) changed.exceptions.push_back({display_id(ended), done.error()});
    }
    if (!found) changed.exceptions.push_back({to_string(selector), state.absence_of(selector.id)});
  }
  state.reply(asked.caller.id, std::move(changed));
  return {};
}

}  // namespace bulkhead
