#include "control/controller/steps.h"

#include <algorithm>

#include "base/result.h"
#include "control/controller/counts.h"
#include "control/controller/handlers.h"
#include "control/controller/het_jobs.h"
#include "control/controller/judgement.h"
#include "control/controller/lifecycle.h"
#include "control/controller/share_search.h"
#include "control/controller/site_binding.h"
#include "control/controller/step_placement.h"
#include "control/controller/waiters.h"
#include "control/sched/count_limits.h"
#include "control/sched/step_fit.h"
#include "model/distribution.h"
#include "model/lists.h"
#include "model/step_outline.h"

namespace bulkhead::control::inline controller {
namespace {

constexpr size_t kMostRunningSteps = 10'000;
constexpr size_t kKeptText = 4096;

Step& open_step(State& state, Step step) {
  step.start_time = state.now;
  if (step.id != kBatchStep)
    add_site_binding(state.inventory, state.jobs.at(step.attempt.job), step);
  state.batch.changes.steps.push_back(step);
  return state.running_steps[step.attempt.job][step.id] = std::move(step);
}

void store_ended_step(State& state, const Step& step) {
  state.changed_steps.erase({step.attempt.job, step.id});
  state.step_outlines.erase({step.attempt.job, step.id});
  const auto steps = state.running_steps.find(step.attempt.job);
  state.batch.changes.steps.push_back(std::move(steps->second.extract(step.id).mapped()));
  if (steps->second.empty()) state.running_steps.erase(steps);
}

// Its srun is to wait until it is killed. After a refusal the script could go on and end well, and
// a grant would put it into the job's next attempt.
bool is_from_stale_attempt(State& state, const Job* job, const CreateStep& request) {
  if (request.from_node.empty()) return false;
  if (job == nullptr || !job->run) return true;
  return std::ranges::none_of(components_of(state, *job), [&](const Job* part) {
    return part->run &&
           std::ranges::count(shares_of(*part), request.from_node, &NodeShare::node) > 0;
  });
}

// On a node of an earlier release, salloc's shell is a step like any other.
bool is_interactive(const State& state, const Job& job, const CreateStep& request) {
  if (!request.is_interactive || job.spec->kind == JobKind::kSingleStep) return false;
  const auto first = state.inventory.find_node(shares_of(job).front().node);
  return first && (state.inventory.nodes()[*first].abilities & kRunsInteractiveSteps) != 0;
}

// Null if the step travels whole.
const Step* find_outline(State& state, const Step& step) {
  const std::pair key(step.attempt.job, step.id);
  if (const Step* known = find_in(state.step_outlines, key)) return known;
  if (!keepers_have(state.jobs.at(step.attempt.job), kReadsStepOutlines)) return nullptr;
  std::optional<Step> outline = outline_of(step);
  return outline ? &(state.step_outlines[key] = std::move(*outline)) : nullptr;
}

// Null unless it is a step of srun's, and the node has yet to report its end.
const NodeShare* open_share(const State& state, const Step& step, const std::string& node) {
  if (step.id == kBatchStep) return nullptr;
  const NodeShare* share = find_share(state.inventory, step.shares, node);
  return share != nullptr && !share->released ? share : nullptr;
}

}  // namespace

StepGranted describe_grant(const State& state, const Step& step) {
  return {step,
          state.config.kill_on_bad_exit,
          state.jobs.at(step.attempt.job),
          state.config.scripts,
          state.config.default_mpi,
          state.config.task_wait_seconds,
          state.config.containment.kill_wait_seconds};
}

std::vector<const Step*> running_steps_of(const State& state, JobId job) {
  std::vector<const Step*> steps;
  const auto found = state.running_steps.find(job);
  if (found == state.running_steps.end()) return steps;
  for (const auto& [id, step] : found->second) {
    steps.insert(id == kBatchStep ? steps.begin() : steps.end(), &step);
  }
  return steps;
}

void grant_to_nodes(State& state, const Step& step) {
  state.step_outlines.erase({step.attempt.job, step.id});  // its time limit may have changed
  if (const Step* outline = find_outline(state, step)) {
    for (const NodeShare& share : step.shares)
      state.order(share.node, {step.attempt, GrantStep{outline_for(*outline, share)}});
    return;
  }
  SendOrder grant{.order = {step.attempt, GrantStep{step}}};
  for (const NodeShare& share : step.shares) {
    if (const ConnectionId to = state.connection_of(share.node)) grant.to.push_back(to);
  }
  if (!grant.to.empty()) state.batch.effects.emplace_back(std::move(grant));
}

void repeat_grants(State& state, const Job& job, const std::string& node) {
  for (const Step* step : running_steps_of(state, job.id)) {
    const NodeShare* share = open_share(state, *step, node);
    if (share == nullptr) continue;
    const Step* outline = find_outline(state, *step);
    state.order(node, {step->attempt,
                       GrantStep{outline != nullptr ? outline_for(*outline, *share) : *step}});
  }
}

void open_batch_step(State& state, const Job& job) {
  Step step{.attempt = attempt_of(job),
            .id = kBatchStep,
            .name = "batch",
            .shares = {batch_share_of(job)},
            .overlaps = true};
  step.shares.front().tasks = 1;
  open_step(state, std::move(step));
}

bool record_step_end(State& state, Job& job, const std::string& node, const StepEnded& report) {
  auto* steps = find_in(state.running_steps, job.id);
  if (steps == nullptr || !steps->contains(report.step)) return false;
  Step& step = steps->at(report.step);
  NodeShare* share = find_share(state.inventory, step.shares, node);
  if (!take_step_report(job, step, share, report)) return false;
  count_memory_kill(state.counts, node, report.outcome);
  pass_cut_to_leader(state, job);
  if (!all_released_around(step.shares, *share)) {
    state.changed_steps.emplace(job.id, step.id);
    if (job.run->findings) state.changed_jobs.insert(job.id);
    return false;
  }
  conclude_step(job, step, state.now);
  store_ended_step(state, step);
  state.changed_jobs.insert(job.id);
  if (auto outcome = end_with_step(job, report.step)) end_job(state, job, std::move(*outcome));
  return true;
}

bool has_open_steps(const State& state, const Job& job, const std::string& node) {
  const auto* steps = find_in(state.running_steps, job.id);
  return steps != nullptr && std::ranges::any_of(*steps, [&](const auto& entry) {
           return open_share(state, entry.second, node) != nullptr;
         });
}

void close_steps(State& state, const Job& ended) {
  while (auto* steps = find_in(state.running_steps, ended.id)) {
    Step& step = steps->begin()->second;
    abandon_step(ended, step);
    store_ended_step(state, step);
  }
}

void handle(State& state, NodeIndex node, const StepEnded& report) {
  const std::string& name = state.config.nodes[node].name;
  // Unacknowledged, it comes again in the exit record, which can correct an ended job's history.
  if (live_share(state, report.attempt, name) == nullptr) return;
  Job& job = state.jobs.at(report.attempt.job);
  if (report.step == kWholeJob) {
    take_script_end(job, report.outcome, report.end_time, report.duration);
    state.changed_jobs.insert(job.id);
    end_job(state, job, report.outcome);
  } else if (record_step_end(state, job, name, report)) {
    answer_waiters(state, report.attempt.job);
  }
  state.order(name, {report.attempt, Acknowledge{report.step}});
}

Decision<> handle(State& state, Asked& asked, LoseNode& request) {
  Job* job = state.find_job(request.attempt.job);
  if (job != nullptr && job->run && attempt_of(*job) == request.attempt) {
    if (!state.may_change(asked.caller, *job)) return denied();
    if (!holds(node_names(shares_of(*job)), request.node)) return refuse(kInvalidNodeName);
    const Outcome loss = node_lost(format("srun lost its tasks on node {}.", request.node));
    note_lost_tasks(*job, loss);
    note_failed_node(*job, request.node);
    state.changed_jobs.insert(job->id);
    end_job(state, *job, loss);
  }
  return state.answer(asked, Changed{});
}

Decision<Job*> job_for_step(State& state, const Asked& asked, const CreateStep& request) {
  Job* job = state.find_job(request.job);
  if (is_from_stale_attempt(state, job, request))
    return refuse("The job no longer has node " + request.from_node.substr(0, kKeptText), "",
                  RefusalKind::kUnavailable);
  if (job == nullptr) return tl::unexpected(state.absence_of(request.job));
  if (!state.may_change(asked.caller, *job)) return denied();
  if (job->state == JobState::kPending) return refuse(kJobIsPending);
  // srun says that it is waiting, and asks again.
  if (job->state == JobState::kSuspended || (job->run->awaits_launch && !job->outcome))
    return refuse(kOperationDisabled, "", RefusalKind::kBusy);
  if (job->state != JobState::kRunning) {
    if (note_refused_step(*job)) state.changed_jobs.insert(job->id);
    return tl::unexpected(state.absence_of(request.job));
  }
  BH_TRY(check_counts(request.resources));
  if (kept_bytes(request.kept) > kMostKeptBytes) return refuse("The options are too long");
  if (request.layout.distribution.size() > kKeptText ||
      !parse_distribution(request.layout.distribution))
    return refuse("Invalid --distribution specification");
  return job;
}

const Step* find_granted(const State& state, const CreateStep& request) {
  for (const Step* step : running_steps_of(state, request.job)) {
    if (!request.key.empty() && step->key == request.key) return step;
  }
  return nullptr;
}

Decision<std::optional<Step>> find_room_for_step(const State& state, const Job& job,
                                                 const CreateStep& request) {
  if (request.is_interactive && job.run->had_interactive_step) return refuse(kDuplicateStep);
  const std::vector<const Step*> running = running_steps_of(state, job.id);
  BH_LET(std::optional<Step> placed, place_step(state, job, request, running));
  if (running.size() >= kMostRunningSteps) placed.reset();
  return placed;
}

StepId next_step_id(State& state, const Job& job, const CreateStep& request) {
  if (is_interactive(state, job, request)) return kInteractiveStep;
  if (!is_het(job)) return job.run->next_step;
  StepId id = 0;
  for (const Job* part : components_of(state, job)) id = std::max(id, part->run->next_step);
  return id;
}

const Step& grant_step(State& state, Job& job, const CreateStep& request, Step placed) {
  state.changed_jobs.insert(job.id);
  if (placed.id == kInteractiveStep) {
    job.run->had_interactive_step = true;
  } else {
    job.run->next_step = placed.id + 1;
  }
  job.run->next_step_node = node_after(job, placed);
  placed.attempt = attempt_of(job);
  placed.name = request.name.substr(0, kKeptText);
  placed.submit_line = request.submit_line.substr(0, kKeptText);
  placed.key = request.key.substr(0, kKeptText);
  placed.overlaps = request.overlap;
  placed.time_limit_minutes = request.time_limit_minutes;
  placed.layout = request.layout;
  placed.kept = request.kept;
  const Step& step = open_step(state, std::move(placed));
  grant_to_nodes(state, step);
  return step;
}

Decision<> handle(State& state, Asked& asked, CreateStep& request) {
  BH_LET(Job* const job, job_for_step(state, asked, request));
  if (const Step* step = find_granted(state, request))
    return state.answer(asked, describe_grant(state, *step));
  BH_LET(std::optional<Step> placed, find_room_for_step(state, *job, request));
  if (!placed) {
    if (!request.wait) return refuse(kNodesBusy, "", RefusalKind::kBusy);
    add_waiter(state, job->id, {asked.caller, std::move(request)});
    return {};
  }
  placed->id = next_step_id(state, *job, request);
  const Step& step = grant_step(state, *job, request, std::move(*placed));
  return state.answer(asked, describe_grant(state, step));
}

}  // namespace bulkhead::control::inline controller
