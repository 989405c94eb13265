#include "controller/lifecycle.h"

#include <algorithm>

#include "base/hostlist.h"
#include "controller/admission.h"
#include "controller/dependencies.h"
#include "controller/handlers.h"
#include "controller/job_table.h"
#include "controller/steps.h"
#include "controller/waiters.h"
#include "sched/fit.h"

namespace bulkhead {
namespace {

constexpr uint8_t kMostNodeFailures = 3;
// Time for a user to change the job, and for a node to get over what ended it.
constexpr UnixTime kRequeueDelay = 5;

bool fits_ever(const State& state, const JobSpec& spec) {
  const auto partitions = state.inventory.find_partitions(spec.partition);
  return std::any_of(partitions.begin(), partitions.end(), [&](const PartitionStock* partition) {
    return fit(state.inventory, *partition, spec.resources, Horizon::kEver).has_value();
  });
}

// The most that MaxMemPerNode and MaxMemPerCPU allow, in the unit that the job asks in.
uint64_t memory_ceiling(const State& state, const Job& job) {
  const auto partitions = state.inventory.find_partitions(job.run->partition);
  if (partitions.empty()) return 0;
  const MemoryPolicy& limits = memory_limits(*partitions.front()->spec, state.config);
  const uint64_t cpus = job.run->shares.front().cpus.size();
  uint64_t per_node = limits.max_per_node_mb.value_or(limits.max_per_cpu_mb.value_or(0) * cpus);
  if (per_node == 0) per_node = UINT64_MAX;
  return job.spec->resources.memory_per_cpu_mb ? per_node / cpus : per_node;
}

// --retry-mem: the request grown by the factor, or as far as a node can meet it.
std::optional<JobSpec> with_more_memory(const State& state, const Job& job) {
  if (job.spec->memory_retry.tries_left == 0 || job.outcome->cause != kCauseJobLimit) return {};
  JobSpec spec = *job.spec;
  --spec.memory_retry.tries_left;
  Resources& request = spec.resources;
  auto& memory = request.memory_per_cpu_mb ? request.memory_per_cpu_mb : request.memory_per_node_mb;
  const uint64_t before = memory.value_or(0);
  uint64_t fitting = before;
  uint64_t most = std::min(before * spec.memory_retry.percent / 100, memory_ceiling(state, job));
  while (fitting < most) {
    memory = most - (most - fitting) / 2;
    if (fits_ever(state, spec)) {
      fitting = *memory;
    } else {
      most = *memory - 1;
    }
  }
  if (fitting == before) return std::nullopt;
  memory = fitting;
  return spec;
}

// The attempt that follows the one which has just ended, if any does.
std::optional<Job> next_attempt(const State& state, const Job& ended) {
  if (ended.spec->kind != JobKind::kBatch || !ended.run) return std::nullopt;
  Job next{.id = ended.id,
           .attempt = ended.attempt + 1,
           .hold = ended.hold,
           .node_failures = ended.node_failures,
           .submit_time = state.now,
           .spec = ended.spec,
           .array = ended.array};
  const JobState ending = ended.outcome->state;
  if (ending == JobState::kRequeued || ending == JobState::kNodeFail) {
    own_spec(next).begin_time = state.now + kRequeueDelay;
  }
  if (ending == JobState::kRequeued) return next;
  if (ending == JobState::kNodeFail) {
    const bool may =
        ended.spec->requeue.value_or(false) && ++next.node_failures <= kMostNodeFailures;
    return may ? std::optional(next) : std::nullopt;
  }
  auto larger = with_more_memory(state, ended);
  if (!larger || ending == JobState::kCompleted) return std::nullopt;
  next.spec = std::make_shared<const JobSpec>(std::move(*larger));
  return next;
}

void finish(State& state, JobId id, UnixTime end_time) {
  close_steps(state, state.jobs.at(id));
  Job job = remove_job(state, id);
  job.state = job.outcome->state;
  // As in Slurm, the script's own status gives the state. The cause is still worth knowing.
  if (job.run && job.run->step_memory_kill && job.state <= JobState::kFailed) {
    job.outcome->explanation = job.run->step_memory_kill->explanation;
    if (job.state == JobState::kFailed) job.outcome->cause = job.run->step_memory_kill->cause;
  }
  job.end_time = std::max(end_time, job.run ? job.run->start_time : 0);
  if (job.run) state.inventory.give_back(job.spec->resources.licenses);
  if (auto next = next_attempt(state, job)) {
    add_job(state, std::move(*next));
  } else {
    if (job.state == JobState::kRequeued) job.state = job.outcome->state = JobState::kCancelled;
    tell_dependents_of_end(state, job);
  }
  if (job.array) reconsider_array(state, job.array->id);
  answer_waiters(state, id);
  if (job.array) answer_waiters(state, job.array->id);
  state.batch.changes.jobs.push_back(std::move(job));
}

void merge_report(Run& run, const AttemptEnded& report, bool is_first_node) {
  merge_usage(run.usage, report.usage);
  run.leftovers.insert(run.leftovers.end(), report.leftovers.begin(), report.leftovers.end());
  run.warnings.insert(run.warnings.end(), report.warnings.begin(), report.warnings.end());
  if (!is_first_node) return;
  run.memory_limit_bytes = report.memory_limit_bytes;
  run.guarantees = report.guarantees;
}

void end_share(State& state, Job& job, NodeShare& share, const AttemptEnded& report) {
  share.released = true;
  state.inventory.give_back(share);
  state.queue_needs_pass = true;
  state.changed_jobs.insert(job.id);
  Run& run = *job.run;
  merge_report(run, report, &share == &run.shares.front());
  for (const StepEnded& step : report.steps) record_step_end(state, job, share.node, step);
  // Only the node knows what the job had used by the time that it was cancelled.
  if (job.outcome && job.outcome->explanation.empty())
    job.outcome->explanation = report.outcome.explanation;
  end_job(state, job, report.outcome);
  const auto released = [](const NodeShare& each) { return each.released; };
  if (std::all_of(run.shares.begin(), run.shares.end(), released)) {
    finish(state, job.id, report.end_time);
  }
}

}  // namespace

void start_job(State& state, Placement placement) {
  Job& job = split_first_task(state, state.jobs.at(placement.job));
  edit_job(state, job, [&](Job& started) {
    started.state = JobState::kRunning;
    started.dependencies.reset();
    Run& run = started.run.emplace();
    run.start_time = state.now;
    run.node_list = fold_hostlist(node_names(placement.shares));
    run.partition = std::move(placement.partition);
    run.shares = std::move(placement.shares);
    if (state.inventory.find_partitions(run.partition).front()->spec->host_ipc) {
      own_spec(started).host_ipc = true;
    }
  });
  state.inventory.take(job.spec->resources.licenses);
  for (const NodeShare& share : job.run->shares) {
    state.inventory.take(share);
    state.batch.effects.emplace_back(SendLaunch{state.connection_of(share.node), job});
  }
  if (job.spec->kind == JobKind::kBatch) open_batch_step(state, job);
  if (job.array) reconsider_array(state, job.array->id);
  tell_dependents_of_start(state, job);
  answer_waiters(state, job.id);
}

void watch_submitter(State& state, const Job& job) {
  if (!job.submitter) return;
  if (const ConnectionId to = state.connection_of(job.submitter->node)) {
    state.batch.effects.emplace_back(SendWatch{to, {job.id, job.submitter->pid, job.submit_time}});
  }
}

void end_job(State& state, Job& job, Outcome outcome) {
  if (!is_final(outcome.state) || outcome.state > JobState::kRequeued) {
    outcome.state = JobState::kFailed;
  }
  if (job.outcome) {
    const bool would_return =
        job.outcome->state == JobState::kRequeued || job.outcome->state == JobState::kNodeFail;
    if (!would_return || outcome.state != JobState::kCancelled) return;
  }
  job.outcome.emplace() = std::move(outcome);
  if (!job.run) return finish(state, job.id, state.now);
  job.state = JobState::kCompleting;
  state.changed_jobs.insert(job.id);
  state.order_all(job, EndAttempt{*job.outcome});
  answer_waiters(state, job.id);
}

void lose_share(State& state, Job& job, const std::string& node, std::string explanation) {
  NodeShare* share = live_share(state, attempt_of(job), node);
  if (share == nullptr) return;
  const Outcome outcome{
      .state = JobState::kNodeFail, .cause = "node_lost", .explanation = std::move(explanation)};
  end_share(state, job, *share, {.end_time = state.now, .outcome = outcome});
}

NodeShare* live_share(State& state, AttemptId attempt, const std::string& node) {
  Job* job = state.find_job(attempt.job);
  if (job == nullptr || job->attempt != attempt.number || !job->run) return nullptr;
  for (NodeShare& share : job->run->shares) {
    if (share.node == node && !share.released) return &share;
  }
  return nullptr;
}

void handle(State& state, NodeIndex node, const AttemptEnded& report) {
  const std::string& name = state.config.nodes[node].name;
  if (NodeShare* share = live_share(state, report.attempt, name)) {
    end_share(state, state.jobs.at(report.attempt.job), *share, report);
  }
  state.order(name, {report.attempt, Acknowledge{}});
}

}  // namespace bulkhead
