#include "control/controller/het_jobs.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "control/controller/dependencies.h"
#include "control/controller/job_table.h"
#include "control/controller/judgement.h"
#include "control/controller/lifecycle.h"
#include "control/controller/requeue.h"
#include "model/job_environment.h"

namespace bulkhead::control::inline controller {
namespace {

bool takes_all_with_it(const Job& ending) {
  const Outcome& outcome = *ending.outcome;
  if (!ending.run || ending.run->awaits_launch || outcome.cause == Cause::kProlog ||
      outcome.state == JobState::kNodeFail || outcome.state == JobState::kPreempted) {
    return true;
  }
  // Each component of an srun ends with its own tasks.
  if (ending.spec->kind == JobKind::kSingleStep)
    return is_het_leader(ending) && is_imposed(outcome);
  return is_het_leader(ending) || outcome.cause == Cause::kLaunchFailure;
}

Outcome shared_outcome(const Job& ending) {
  Outcome outcome = *ending.outcome;
  // It is recorded as a failure only in a job that cannot be requeued.
  if (outcome.cause == Cause::kProlog) outcome.state = JobState::kNodeFail;
  // What the explanation says of memory or of time is not true of the others.
  if (outcome.state == JobState::kOutOfMemory || outcome.state == JobState::kTimeout) {
    outcome.killer.reset();
    outcome.explanation = format("It ended with its component {}.", display_id(ending));
  }
  return outcome;
}

}  // namespace

std::vector<JobId> component_ids(const State& state, JobId leader) {
  std::vector<JobId> ids;
  for (auto next = state.jobs.lower_bound(leader);
       next != state.jobs.end() && leader != 0 && next->second.spec->het.leader == leader; ++next) {
    ids.push_back(next->first);
  }
  return ids;
}

std::vector<Job*> components_of(State& state, const Job& job) {
  if (!is_het(job)) return {&state.jobs.at(job.id)};
  std::vector<Job*> components;
  for (const JobId id : component_ids(state, leader_of(job)))
    components.push_back(&state.jobs.at(id));
  return components;
}

void reconsider_het_job(State& state, const Job& component) {
  const std::vector<Job*> all = components_of(state, component);
  const auto is_ready = [&](const Job* job) { return is_eligible(state, *job); };
  if (all.size() < component.spec->het.components || !std::ranges::all_of(all, is_ready))
    return dequeue_het_job(state, component);
  // Its place in the queue depends on this, so it is not left to the leader's own turn.
  if (all.front()->eligible_time == 0) return reconsider(state, *all.front());
  state.scheduler.add(*all.front(), state.now);
}

void dequeue_het_job(State& state, const Job& component) {
  const Job* leader = state.find_job(leader_of(component));
  if (leader != nullptr && !leader->run) state.scheduler.remove(leader->id);
}

std::vector<Job*> allocate_companions(State& state, Job& leader,
                                      std::vector<Placement> placements) {
  std::vector<Job*> all{&leader};
  for (Placement& placement : placements) all.push_back(&allocate_job(state, std::move(placement)));
  std::vector<std::string> variables;
  for (const Job* job : all)
    add_group_variables(variables, job_variables(*job, state.config.name), het_offset(*job));
  leader.run->het.emplace().variables = std::move(variables);
  return all;
}

void spread_end(State& state, const Job& component) {
  if (!takes_all_with_it(component)) return;
  const Outcome outcome = shared_outcome(component);
  for (const JobId id : component_ids(state, leader_of(component))) {
    Job* other = state.find_job(id);
    if (other != nullptr && !other->outcome) end_job(state, *other, outcome);
  }
  pass_cut_to_leader(state, component);
}

void pass_cut_to_leader(State& state, const Job& component) {
  Job* leader = is_companion(component) ? state.find_job(leader_of(component)) : nullptr;
  if (leader == nullptr || !leader->run || !leader->outcome || !is_imposed(*leader->outcome) ||
      !component.run || !component.run->findings) {
    return;
  }
  const Findings& found = *component.run->findings;
  if (!found.cut_by && std::ranges::none_of(found.unheard, &UnheardNode::had_work)) return;
  note_cut(*leader, *leader->outcome);
  state.changed_jobs.insert(leader->id);
}

std::vector<JobId> close_components(State& state, const Job& component) {
  Job* leader = state.find_job(leader_of(component));
  if (leader == nullptr) return {component.id};
  std::vector<JobId> due;
  for (const Job* job : components_of(state, component)) {
    if (!job->outcome || (!leader->outcome && job != &component)) continue;
    if (!all_released(shares_of(*job)) || !all_released(job->run->returned) ||
        job->run->awaits_epilog)
      return {};
    due.push_back(job->id);
  }
  if (!leader->run->het) return due;
  HetRun& known = *leader->run->het;
  for (const JobId id : due) {
    if (id == leader->id) {
      known.variables.clear();
    } else if (component.spec->het.is_batch) {
      known.ended.push_back({id, state.jobs.at(id).spec});
    }
  }
  state.changed_jobs.insert(leader->id);
  return due;
}

bool leader_runs_again(const State& state, const Job& ended) {
  const Job* leader = find_in(state.jobs, leader_of(ended));
  return leader != nullptr && leader->attempt > ended.attempt;
}

void bring_back_companions(State& state, const Job& ended_leader) {
  if (!ended_leader.run || !ended_leader.run->het) return;
  for (const auto& [id, spec] : ended_leader.run->het->ended) {
    if (state.jobs.contains(id)) continue;
    add_job(state, fresh_attempt(state, {.id = id, .attempt = ended_leader.attempt, .spec = spec}));
  }
}

void withdraw_companions(State& state, const Job& leader) {
  for (const JobId id : component_ids(state, leader.id)) {
    if (id == leader.id) continue;
    Job ended = state.batch.changes.withdrawn.emplace_back(remove_job(state, id));
    ended.state = leader.state;
    ended.outcome = leader.outcome;
    tell_dependents_of_end(state, ended);
  }
}

}  // namespace bulkhead::control::inline controller
