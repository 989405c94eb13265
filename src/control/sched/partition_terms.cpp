#include "control/sched/partition_terms.h"

#include <algorithm>
#include <utility>

#include "base/result.h"
#include "base/units.h"
#include "control/sched/count_limits.h"
#include "model/gpu_request.h"

namespace bulkhead::control::inline sched {
namespace {

// DefCpuPerGPU and DefMemPerGPU. The partition's come before the cluster's.
void apply_gpu_defaults(const Partition& partition, const ClusterConfig& config,
                        Resources& request) {
  const uint64_t gpus = std::min<uint64_t>(count_gpus(request.gres), INT32_MAX);
  if (gpus == 0) return;
  const auto in_force = [&](auto MemoryPolicy::*figure) {
    return partition.memory.*figure != 0 ? partition.memory.*figure : config.memory.*figure;
  };
  if (request.cpus_per_gpu == 0 && request.cpus_per_task == 0)
    request.cpus_per_gpu = in_force(&MemoryPolicy::default_cpus_per_gpu);
  const uint64_t memory = in_force(&MemoryPolicy::default_per_gpu_mb);
  if (memory == 0 || request.memory_per_node_mb || request.memory_per_cpu_mb) return;
  request.memory_per_gpu_mb = memory;
  request.memory_per_node_mb = gpus * memory;
}

// Without a number of nodes, its tasks may spread.
uint64_t least_cpus_on_a_node(const Resources& request) {
  if (request.min_nodes != 0 || request.tasks_per_node != 0)
    return divide_up(least_cpus(request), least_nodes(request));
  return std::max({1U, request.cpus_per_task, request.min_cpus_per_node});
}

Decision<> settle_memory(const Partition& partition, const ClusterConfig& config,
                         Resources& request) {
  const MemoryPolicy& own = partition.memory;
  if (request.memory_per_cpu_mb == uint64_t{0}) {
    request.memory_per_node_mb = std::exchange(request.memory_per_cpu_mb, std::nullopt);
  }
  // Memory for each GPU comes with the amount for the fewest on a node. As in Slurm, MaxMemPerNode
  // and MaxMemPerCPU do not apply to it.
  if (request.memory_per_gpu_mb != 0 && !request.memory_per_cpu_mb &&
      gpu_entry(request) != nullptr) {
    request.memory_per_node_mb = std::max(
        request.memory_per_node_mb.value_or(0),
        std::min<uint64_t>(count_gpus(request.gres), INT32_MAX) * request.memory_per_gpu_mb);
    return check_counts(request);
  }
  if (!request.memory_per_cpu_mb && !request.memory_per_node_mb) {
    const MemoryPolicy& defaults =
        own.default_per_cpu_mb || own.default_per_node_mb ? own : config.memory;
    request.memory_per_cpu_mb = defaults.default_per_cpu_mb;
    if (!request.memory_per_cpu_mb) request.memory_per_node_mb = defaults.default_per_node_mb;
  }
  const MemoryPolicy& limits = memory_limits(partition, config);
  if (const uint64_t most = limits.max_per_node_mb.value_or(0)) {
    if (request.memory_per_node_mb == uint64_t{0}) request.memory_per_node_mb = most;
    const uint64_t cpus = least_cpus_on_a_node(request);
    if (request.memory_per_node_mb.value_or(cpus * request.memory_per_cpu_mb.value_or(0)) > most) {
      return refuse(kTooMuchMemory,
                    format("a job may have {} on a node at most", format_megabytes(most)));
    }
  }
  // As in Slurm, a job that wants more memory than its CPUs may have gets more CPUs.
  if (const uint64_t most = limits.max_per_cpu_mb.value_or(0)) {
    const auto cpus_for = [&](uint64_t memory) {
      return static_cast<uint32_t>(std::min<uint64_t>((memory + most - 1) / most, UINT16_MAX));
    };
    if (request.memory_per_node_mb == uint64_t{0}) request.exclusive = true;
    request.min_cpus_per_node =
        std::max(request.min_cpus_per_node, cpus_for(request.memory_per_node_mb.value_or(0)));
    if (const uint32_t factor = cpus_for(request.memory_per_cpu_mb.value_or(0)); factor > 1) {
      request.cpus_per_task = std::max(1U, request.cpus_per_task) * factor;
      request.memory_per_cpu_mb = (*request.memory_per_cpu_mb + factor - 1) / factor;
    }
  }
  return check_counts(request);
}

Decision<> settle_time(const SiteView& site, const Partition& partition, JobSpec& spec) {
  if (spec.takes_partition_time) {
    spec.time_limit_minutes =
        std::min(partition.default_minutes.value_or(partition.max_minutes),
                 site.accounts.most_minutes(spec, partition).value_or(kNoTimeLimit));
    // It can run until its deadline at most, whatever the default.
    if (spec.deadline != 0 && spec.least_minutes == 0 && *spec.time_limit_minutes != kNoTimeLimit)
      spec.least_minutes = 1;
  }
  if (spec.least_minutes > time_limit_of(spec))
    return refuse(kInvalidLeastTime, "--time-min is longer than the time limit");
  return {};
}

}  // namespace

Decision<JobSpec> adjusted_to(const SiteView& site, const Partition& partition, JobSpec spec) {
  Resources& request = spec.resources;
  request = as_asked(std::move(request));
  const AdjustableFigures own = adjustable_figures(request);
  apply_gpu_defaults(partition, site.config, request);
  BH_TRY(settle_memory(partition, site.config, request));
  if (adjustable_figures(request) != own) request.before_adjustment = own;
  BH_TRY(settle_time(site, partition, spec));
  return spec;
}

}  // namespace bulkhead::control::inline sched
