#include "control/controller/requeue.h"

#include <algorithm>

#include "control/controller/het_jobs.h"
#include "control/controller/job_table.h"
#include "control/sched/partition_terms.h"
#include "model/lists.h"

namespace bulkhead::control::inline controller {
namespace {

bool fits_anywhere(const State& state, const JobSpec& spec) {
  return std::ranges::any_of(state.inventory.find_partitions(spec.partition), [&](auto* partition) {
    const Decision<JobSpec> there = adjusted_to(state.site, *partition->spec, spec);
    return there && fits_ever(state.inventory, *partition, *there);
  });
}

// The most that MaxMemPerNode and MaxMemPerCPU allow, in the unit that the job asks in.
uint64_t memory_ceiling(const State& state, const Job& job) {
  const PartitionStock* partition = state.inventory.find_partition(partition_of(job));
  if (partition == nullptr) return 0;
  const MemoryPolicy& limits = memory_limits(*partition->spec, state.config);
  const uint64_t cpus = shares_of(job).front().cpus.size();
  uint64_t per_node = limits.max_per_node_mb.value_or(limits.max_per_cpu_mb.value_or(0) * cpus);
  if (per_node == 0) per_node = UINT64_MAX;
  return job.spec->resources.memory_per_cpu_mb ? per_node / cpus : per_node;
}

// --retry-mem: the request grown by the factor, or as far as a node can meet it.
std::optional<JobSpec> with_more_memory(const State& state, const Job& job) {
  if (job.spec->memory_retry.tries_left == 0 || job.outcome->cause != Cause::kJobLimit) return {};
  JobSpec spec = *job.spec;
  --spec.memory_retry.tries_left;
  Resources& request = spec.resources;
  request.before_adjustment.reset();  // no default may take the place of the larger figure
  auto& memory = request.memory_per_cpu_mb ? request.memory_per_cpu_mb : request.memory_per_node_mb;
  const uint64_t before = memory.value_or(0);
  uint64_t fitting = before;
  uint64_t most = std::min(before * spec.memory_retry.percent / 100, memory_ceiling(state, job));
  const auto ask_for = [&, per_gpu = request.memory_per_gpu_mb](uint64_t megabytes) {
    memory = megabytes;
    if (per_gpu != 0)
      request.memory_per_gpu_mb = megabytes / std::max<uint64_t>(1, before / per_gpu);
  };
  while (fitting < most) {
    ask_for(most - (most - fitting) / 2);
    if (fits_anywhere(state, spec)) {
      fitting = *memory;
    } else {
      most = *memory - 1;
    }
  }
  if (fitting == before) return std::nullopt;
  ask_for(fitting);
  return spec;
}

// Nothing of it has run, so even --no-requeue has no objection.
Job after_failed_launch(const State& state, const Job& ended) {
  Job next = fresh_attempt(state, ended);
  if (ended.failed_launches >= std::min<uint32_t>(state.config.most_requeues, UINT8_MAX)) {
    next.hold = Hold::kAfterFailedLaunch;
    return next;
  }
  next.failed_launches = ended.failed_launches + 1;
  const UnixTime doubled = std::max<UnixTime>(1, state.config.requeue_seconds)
                           << std::min<int>(ended.failed_launches, 16);
  own_spec(next).begin_time = state.now + std::min(doubled, longest_requeue_delay(state.config));
  return next;
}

// MaxBatchRequeue: a job that takes one node after another down must not go on for ever.
Job after_site_fault(const State& state, const Job& ended) {
  Job next = fresh_attempt(state, ended);
  if (next.node_failures < UINT16_MAX) ++next.node_failures;
  if (next.node_failures > state.config.most_requeues) next.hold = Hold::kRequeuedTooOften;
  return next;
}

std::optional<Rerun> after_node_failure(const State& state, const Job& ended) {
  if (ended.run->findings->never_began) return Rerun{after_failed_launch(state, ended)};
  if (!ended.spec->requeue.value_or(false)) return std::nullopt;
  if (ended.outcome->cause != Cause::kProlog || !state.config.holds_after_prolog_failure)
    return Rerun{after_site_fault(state, ended)};
  Job next = fresh_attempt(state, ended);
  next.hold = Hold::kAfterFailedLaunch;
  return Rerun{std::move(next)};
}

std::optional<Rerun> after_own_exit(const State& state, const Job& ended) {
  const ClusterConfig& config = state.config;
  const Outcome& outcome = *ended.outcome;
  const bool is_held = holds(config.requeue_hold_exit_codes, outcome.exit_code);
  if (outcome.signal != 0 || (!is_held && !holds(config.requeue_exit_codes, outcome.exit_code)))
    return std::nullopt;
  Job next = fresh_attempt(state, ended);
  if (is_held) next.hold = Hold::kSpecialExit;
  return Rerun{std::move(next), true};
}

}  // namespace

Job fresh_attempt(const State& state, const Job& ended) {
  Job next{.id = ended.id,
           .attempt = ended.attempt + 1,
           .hold = ended.hold,
           .node_failures = ended.node_failures,
           .submit_time = state.now,
           .spec = ended.spec,
           .array = ended.array};
  own_spec(next).begin_time = state.now + state.config.requeue_seconds;
  return next;
}

std::optional<Rerun> find_rerun(const State& state, Job& ended, bool is_requeued) {
  if (is_companion(ended)) {
    if (!leader_runs_again(state, ended)) return std::nullopt;
    return Rerun{fresh_attempt(state, ended), is_plain_exit(*ended.outcome)};
  }
  if (ended.spec->kind != JobKind::kBatch || !ended.run || findings_of(ended).cancelled_by)
    return std::nullopt;
  const JobState ending = ended.outcome->state;
  if (ending == JobState::kRequeued && ended.outcome->cause == Cause::kControllerProlog)
    return Rerun{after_site_fault(state, ended)};
  if (is_requeued || ending == JobState::kRequeued) return Rerun{fresh_attempt(state, ended)};
  if (ending == JobState::kNodeFail) return after_node_failure(state, ended);
  if (ending == JobState::kPreempted) {
    const bool returns = ended.spec->requeue.value_or(false) &&
                         preempt_terms(state.site, ended).mode == PreemptMode::kRequeue;
    return returns ? std::optional(Rerun{fresh_attempt(state, ended)}) : std::nullopt;
  }
  if (auto larger =
          ending != JobState::kCompleted ? with_more_memory(state, ended) : std::nullopt) {
    Job next = fresh_attempt(state, ended);
    JobSpec& asked = own_spec(next);
    asked.resources = std::move(larger->resources);
    asked.memory_retry = larger->memory_retry;
    asked.begin_time = larger->begin_time;
    return Rerun{std::move(next)};
  }
  return is_plain_exit(*ended.outcome) ? after_own_exit(state, ended) : std::nullopt;
}

}  // namespace bulkhead::control::inline controller
