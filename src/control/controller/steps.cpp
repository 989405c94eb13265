#include "control/controller/steps.h"

#include <algorithm>

#include "base/result.h"
#include "control/controller/counts.h"
#include "control/controller/handlers.h"
#include "control/controller/judgement.h"
#include "control/controller/lifecycle.h"
#include "control/controller/request_checks.h"
#include "control/controller/site_binding.h"
#include "control/controller/step_placement.h"
#include "control/controller/waiters.h"
#include "control/sched/step_fit.h"
#include "model/distribution.h"
#include "model/lists.h"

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
  const auto steps = state.running_steps.find(step.attempt.job);
  state.batch.changes.steps.push_back(std::move(steps->second.extract(step.id).mapped()));
  if (steps->second.empty()) state.running_steps.erase(steps);
}

// Its srun is to wait until it is killed. After a refusal the script could go on and end well, and
// a grant would put it into the job's next attempt.
bool is_from_stale_attempt(const Job* job, const CreateStep& request) {
  if (request.from_node.empty()) return false;
  if (job == nullptr || !job->run) return true;
  return std::ranges::count(shares_of(*job), request.from_node, &NodeShare::node) == 0;
}

// On a node of an earlier release, salloc's shell is a step like any other.
StepId take_step_id(const State& state, Job& job, const CreateStep& request) {
  if (!request.is_interactive || job.spec->kind == JobKind::kSingleStep)
    return job.run->next_step++;
  const auto first = state.inventory.find_node(shares_of(job).front().node);
  if (!first || (state.inventory.nodes()[*first].abilities & kRunsInteractiveSteps) == 0)
    return job.run->next_step++;
  job.run->had_interactive_step = true;
  return kInteractiveStep;
}

Decision<> reply_granted(State& state, const Asked& asked, const Step& step) {
  return state.answer(asked, StepGranted{step, state.config.kill_on_bad_exit,
                                         state.jobs.at(step.attempt.job), state.config.scripts,
                                         state.config.default_mpi, state.config.task_wait_seconds,
                                         state.config.containment.kill_wait_seconds});
}

}  // namespace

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
  SendOrder grant{.order = {step.attempt, GrantStep{step}}};
  for (const NodeShare& share : step.shares) {
    if (const ConnectionId to = state.connection_of(share.node)) grant.to.push_back(to);
  }
  if (!grant.to.empty()) state.batch.effects.emplace_back(std::move(grant));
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
  if (!take_step_report(job, step, node, report)) return false;
  count_memory_kill(state.counts, node, report.outcome);
  if (!all_released(step.shares)) {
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
           return entry.first != kBatchStep && awaits_node(entry.second, node);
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

Decision<> handle(State& state, Asked& asked, CreateStep& request) {
  Job* job = state.find_job(request.job);
  if (is_from_stale_attempt(job, request))
    return refuse("The job no longer has node " + request.from_node.substr(0, kKeptText), "",
                  RefusalKind::kUnavailable);
  if (job == nullptr) return tl::unexpected(state.absence_of(request.job));
  if (!state.may_change(asked.caller, *job)) return denied();
  if (job->state == JobState::kPending) return refuse(kJobIsPending);
  // srun says that it is waiting, and asks again.
  if (job->state == JobState::kSuspended || job->run->awaits_prolog)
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

  const std::vector<const Step*> running = running_steps_of(state, job->id);
  for (const Step* step : running) {
    if (!request.key.empty() && step->key == request.key) return reply_granted(state, asked, *step);
  }
  if (request.is_interactive && job->run->had_interactive_step) return refuse(kDuplicateStep);
  BH_LET(std::optional<Step> placed, place_step(state, *job, request, running));
  if (!placed || running.size() >= kMostRunningSteps) {
    if (!request.wait) return refuse(kNodesBusy, "", RefusalKind::kBusy);
    add_waiter(state, job->id, {asked.caller, std::move(request)});
    return {};
  }
  state.changed_jobs.insert(job->id);
  job->run->next_step_node = node_after(*job, *placed);
  placed->attempt = attempt_of(*job);
  placed->id = take_step_id(state, *job, request);
  placed->name = request.name.substr(0, kKeptText);
  placed->submit_line = request.submit_line.substr(0, kKeptText);
  placed->key = request.key.substr(0, kKeptText);
  placed->overlaps = request.overlap;
  placed->time_limit_minutes = request.time_limit_minutes;
  placed->layout = request.layout;
  placed->kept = request.kept;
  const Step& step = open_step(state, std::move(*placed));
  grant_to_nodes(state, step);
  return reply_granted(state, asked, step);
}

}  // namespace bulkhead::control::inline controller
