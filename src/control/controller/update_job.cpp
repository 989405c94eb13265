#include "control/controller/update_job.h"

#include <algorithm>
#include <vector>

#include "base/result.h"
#include "control/controller/admission.h"
#include "control/controller/het_jobs.h"
#include "control/controller/job_table.h"
#include "control/controller/lifecycle.h"
#include "control/controller/shrinking.h"
#include "control/controller/steps.h"
#include "control/sched/priority.h"
#include "model/het_job.h"

namespace bulkhead::control::inline controller {
namespace {

template <class Field, class Value>
void assign(Field& field, const std::optional<Value>& value) {
  if (value) field = *value;
}

bool needs_admission(const JobEdits& edits) {
  return edits.partition || edits.account || edits.qos || edits.reservation || edits.resources ||
         edits.least_minutes || edits.deadline;
}

bool changes_time_limit(const JobEdits& edits) {
  return edits.time_limit_minutes || edits.added_minutes;
}

uint32_t edited_minutes(const JobEdits& edits, uint32_t before) {
  const uint32_t minutes = edits.time_limit_minutes.value_or(before);
  if (!edits.added_minutes || minutes == kNoTimeLimit) return minutes;
  return std::clamp<int64_t>(int64_t{minutes} + *edits.added_minutes, 1, INT32_MAX);
}

void edit_time_limit(const JobEdits& edits, const Job& job, JobSpec& spec) {
  if (!changes_time_limit(edits)) return;
  const uint32_t minutes = edited_minutes(edits, time_limit_of(job));
  spec.time_limit_minutes = minutes;
  spec.takes_partition_time = false;
  if (!edits.least_minutes) spec.least_minutes = std::min(spec.least_minutes, minutes);
}

// By the nice value: a fixed priority would outlast a change of QOS, size or fair share.
Decision<> lower_priority(const State& state, const Job& job, uint32_t wanted, JobSpec& spec) {
  const uint32_t priority = state.priority_of(job);
  if (wanted > priority) return denied("only an operator may raise a priority");
  if (spec.fixed_priority != 0) {
    spec.fixed_priority = wanted;
  } else {
    add_nice(spec, priority - wanted);
  }
  return {};
}

Decision<> check_rights(const JobRights& rights, const JobEdits& edits, const Job& job,
                        const JobSpec& after) {
  if (rights.is_operator()) return {};
  const JobSpec& before = *job.spec;
  if (changes_time_limit(edits) && time_limit_of(after) > time_limit_of(job) &&
      !rights.oversees(before)) {
    return denied("only an operator may raise a time limit");
  }
  if (after.nice < before.nice && after.nice < 0)
    return denied("only an operator may give a negative nice value");
  if (edits.site_factor) return denied("only an operator may set SiteFactor");
  if (edits.admin_comment) return denied("only an operator may set AdminComment");
  return {};
}

Decision<> check_room_for_components(State& state, const Job& job, const JobSpec& edited) {
  std::vector<const JobSpec*> specs;
  for (const Job* each : components_of(state, job))
    specs.push_back(each->id == job.id ? &edited : each->spec.get());
  return check_room_together(state, specs);
}

Decision<JobSpec> edited_spec(State& state, const Asked& asked, const JobRights& rights,
                              const JobEdits& edits, const Job& job) {
  JobSpec spec = *job.spec;
  assign(spec.name, edits.name);
  assign(spec.comment, edits.comment);
  assign(spec.admin_comment, edits.admin_comment);
  assign(spec.partition, edits.partition);
  assign(spec.account, edits.account);
  assign(spec.qos, edits.qos);
  if (edits.qos) spec.qos_choices.clear();
  assign(spec.site_factor, edits.site_factor);
  assign(spec.reservation, edits.reservation);
  assign(spec.wckey, edits.wckey);
  assign(spec.work_dir, edits.work_dir);
  assign(spec.begin_time, edits.begin_time);
  assign(spec.deadline, edits.deadline);
  assign(spec.least_minutes, edits.least_minutes);
  assign(spec.nice, edits.nice);
  assign(spec.requeue, edits.requeue);
  if (needs_admission(edits)) spec.resources = edits.resources.value_or(as_asked(spec.resources));
  assign(spec.streams, edits.streams);
  assign(spec.mail, edits.mail);
  if (edits.priority.value_or(0) != 0 && rights.is_operator())
    spec.fixed_priority = *edits.priority;
  if (edits.priority.value_or(0) != 0 && !rights.is_operator())
    BH_TRY(lower_priority(state, job, *edits.priority, spec));
  edit_time_limit(edits, job, spec);
  BH_TRY(check_rights(rights, edits, job, spec));
  BH_TRY(check_lengths(spec));
  if (!spec.work_dir.starts_with('/')) return refuse("WorkDir must be an absolute path");
  // These decide what runs and what is written in the owner's name.
  const bool is_owner = asked.caller.uid == spec.uid;
  if ((edits.work_dir || edits.streams) && !is_owner && !state.is_admin(asked.caller.uid))
    return denied("only the job's owner may change its files");
  if (needs_admission(edits)) {
    // It is judged as if it were submitted anew, so it must not count against itself.
    const int64_t tasks = tasks_in(job);
    state.accounts.count_live(*job.spec, -tasks);
    const auto admitted = admit(
        state, spec,
        {asked.facts.group_names, rights.is_operator(), is_owner, false, is_companion(job)}, tasks);
    state.accounts.count_live(*job.spec, tasks);
    BH_TRY(admitted);
    if (is_het(job)) BH_TRY(check_room_for_components(state, job, spec));
  }
  return spec;
}

}  // namespace

Decision<> DependencyEdit::apply(State& state, Job& job) {
  if (!dependencies_) return tl::unexpected(dependencies_.error());
  if (awaited_at_ != state.backlog.dependency_changes) find_awaited(state);
  const auto is_awaited = [&](JobId id) { return awaited_.contains(id); };
  if (is_awaited(job.id) || is_awaited(order_of(job)) ||
      (is_het(job) && std::ranges::any_of(component_ids(state, leader_of(job)), is_awaited)))
    return refuse("Circular job dependency");
  if (pairs_tasks(*dependencies_) && job.array && !array_task(job))
    return refuse(kDependencyProblem, "aftercorr can be given to an array only by sbatch");
  set_dependencies(state, job, *dependencies_, ended_);
  // The job is not among the awaited, so they are still the same.
  awaited_at_ = ++state.backlog.dependency_changes;
  return {};
}

void DependencyEdit::find_awaited(State& state) {
  awaited_.clear();
  awaited_at_ = state.backlog.dependency_changes;
  std::vector<JobId> open;
  const auto follow = [&](const Dependencies& dependencies) {
    for (const Dependency& item : dependencies.items) {
      if (awaited_.insert(item.job).second) open.push_back(item.job);
    }
  };
  follow(*dependencies_);
  while (!open.empty()) {
    const JobId target = open.back();
    open.pop_back();
    for (const JobId id : state.select({target})) {
      ++state.backlog.effort;
      if (const auto& next = state.jobs.at(id).dependencies) follow(*next);
    }
  }
}

Decision<> update_job(State& state, const Asked& asked, const JobRights& rights,
                      const JobEdits& edits, std::optional<DependencyEdit>& dependency, Job& job) {
  if (job.run && (needs_admission(edits) || edits.dependency || edits.begin_time ||
                  edits.work_dir || edits.streams)) {
    return refuse("Job is no longer pending execution");
  }
  if (edits.array_throttle && !job.array) return refuse("Job is not a job array");
  const bool sets_priority = edits.priority.value_or(0) != 0;
  if (sets_priority && job.hold != Hold::kNone)
    return refuse("Job is in held state, pending scheduler release");
  std::vector<bool> kept_shares;
  if (shrinks(edits)) {
    BH_LET(kept_shares, choose_kept_shares(job, edits));
  }
  const Job before = state.specs.whole(job);
  BH_LET(JobSpec spec, edited_spec(state, asked, rights, edits, before));
  if (dependency) {
    BH_TRY(dependency->apply(state, job));
    spec.begin_time = edits.begin_time.value_or(state.request_of(job).begin_time);
  }
  state.accounts.count_live(*before.spec, -int64_t{tasks_in(job)});
  state.accounts.count_live(spec, tasks_in(job));
  edit_job(state, job, [&](Job& edited) {
    edited.spec = std::make_shared<const JobSpec>(std::move(spec));
    if (edits.array_throttle) edited.array->throttle = *edits.array_throttle;
    if (edits.begin_time > state.now) edited.eligible_time = 0;
    if (sets_priority && edited.run) edited.run->priority = *edits.priority;
    if (edits.reservation && edited.hold == Hold::kReservationGone) edited.hold = Hold::kNone;
  });
  if (shrinks(edits)) shrink_job(state, job, kept_shares);
  if (job.run && changes_time_limit(edits)) {
    job.run->allocation.time_limit_minutes = time_limit_of(*job.spec);
    revise_allocation(state, job);
  }
  if (job.run) state.scheduler.request_pass();
  if (edits.name) {
    settle_singletons(state, job.spec->uid, before.spec->name);
    settle_singletons(state, job.spec->uid, *edits.name);
  }
  return {};
}

Decision<> limit_steps(State& state, const JobRights& rights, const JobEdits& edits, const Job& job,
                       std::optional<StepId> only) {
  if (!job.run) return refuse(kJobIsPending);
  if (job.state != JobState::kRunning) return refuse(kOperationDisabled, "the job is not running");
  auto* steps = find_in(state.running_steps, job.id);
  if (only && (steps == nullptr || !steps->contains(*only) || *only == kBatchStep))
    return refuse(kInvalidJobId);
  if (!rights.may_manage(*job.spec)) return denied();
  if (steps == nullptr) return {};
  if (!keepers_have(job, kBendsTimeLimits))
    return refuse(kOperationUnsupported, "the job started under an older release");
  for (auto& [id, step] : *steps) {
    if (id == kBatchStep || id != only.value_or(id)) continue;
    step.time_limit_minutes = edited_minutes(edits, step.time_limit_minutes);
    state.changed_steps.emplace(job.id, id);
    grant_to_nodes(state, step);
  }
  return {};
}

}  // namespace bulkhead::control::inline controller
