#include "control/controller/requeue.h"

#include <algorithm>

#include "control/controller/job_table.h"
#include "model/lists.h"

namespace bulkhead::control::inline controller {
namespace {

constexpr uint8_t kMostNodeFailures = 3;

bool fits_anywhere(const State& state, const JobSpec& spec) {
  return std::ranges::any_of(state.inventory.find_partitions(spec.partition), [&](auto* partition) {
    return fits_ever(state.inventory, *partition, spec);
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
  const UnixTime delay = kRequeueDelay << ended.failed_launches;
  if (delay > kLongestRequeueDelay) {
    next.hold = Hold::kAfterFailedLaunch;
    return next;
  }
  next.failed_launches = ended.failed_launches + 1;
  own_spec(next).begin_time = state.now + delay;
  return next;
}

std::optional<Rerun> after_node_failure(const State& state, const Job& ended) {
  if (ended.run->findings->never_began) return Rerun{after_failed_launch(state, ended)};
  if (!ended.spec->requeue.value_or(false)) return std::nullopt;
  Job next = fresh_attempt(state, ended);
  if (ended.outcome->cause == Cause::kProlog && state.config.holds_after_prolog_failure) {
    next.hold = Hold::kAfterFailedLaunch;
  } else if (++next.node_failures > kMostNodeFailures) {
    return std::nullopt;
  }
  return Rerun{std::move(next)};
}

std::optional<Rerun> after_own_exit(const State& state, const Job& ended) {
  const ClusterConfig& config = state.config;
  const Outcome& outcome = *ended.outcome;
  const bool is_held = holds(config.requeue_hold_exit_codes, outcome.exit_code);
  if (outcome.signal != 0 || (!is_held && !holds(config.requeue_exit_codes, outcome.exit_code)))
    return std::nullopt;
  Job next = fresh_attempt(state, ended);
  if (is_held) next.hold = Hold::kByUser;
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
  own_spec(next).begin_time = state.now + kRequeueDelay;
  return next;
}

std::optional<Rerun> find_rerun(const State& state, Job& ended, bool is_requeued) {
  if (ended.spec->kind != JobKind::kBatch || !ended.run || findings_of(ended).cancelled_by)
    return std::nullopt;
  const JobState ending = ended.outcome->state;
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
