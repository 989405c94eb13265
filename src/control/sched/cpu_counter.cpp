#include "control/sched/cpu_counter.h"

#include <algorithm>

#include "base/units.h"

namespace bulkhead::control::inline sched {
namespace {

// More than any node has, and small enough to be multiplied by the threads of a core.
constexpr uint64_t kTooMany = 1 << 24;

}  // namespace

CpuCounter::CpuCounter(const Resources& request, const NodeSpec& node, const ClusterConfig& config,
                       uint32_t least_cpus)
    : request_(&request),
      cpus_per_task_(std::max(1U, request.cpus_per_task)),
      least_cpus_(least_cpus) {
  if (node.cpus == node.sockets * node.cores_per_socket * node.threads_per_core)
    used_threads_ = threads_ = node.threads_per_core;
  if (request.threads_per_core != 0) used_threads_ = std::min(threads_, request.threads_per_core);
  if (threads_ > 1) {
    tasks_per_core_ = request.tasks_per_core;
    if (tasks_per_core_ == 0 && config.one_task_per_core) tasks_per_core_ = 1;
  }
  if (config.whole_cores || used_threads_ < threads_ || tasks_per_core_ != 0) unit_ = threads_;
  if (config.whole_sockets && node.cpus % node.sockets == 0) unit_ = node.cpus / node.sockets;
  if (request.spared_threads != 0 && used_threads_ == threads_ && tasks_per_core_ == 0) unit_ = 1;
}

uint32_t CpuCounter::cores_for(uint64_t tasks) const {
  return std::min(divide_up<uint64_t>(tasks * cpus_per_task_, used_threads_), kTooMany);
}

uint32_t CpuCounter::cpus_for(uint32_t tasks, uint64_t used) const {
  uint64_t count = request_->overcommit ? 1 : tasks;
  if (used != 0) count = std::max(count, divide_up<uint64_t>(used, cpus_per_task_));
  count = std::min(count, kTooMany);
  uint64_t cpus = count * cpus_per_task_;
  if (tasks_per_core_ != 0) {
    // Each group of so many tasks begins on a core of its own.
    cpus = threads_ * (count / tasks_per_core_ * cores_for(tasks_per_core_) +
                       cores_for(count % tasks_per_core_));
  } else if (used_threads_ < threads_) {
    cpus = uint64_t{threads_} * cores_for(count);
  }
  cpus = std::min(std::max<uint64_t>(cpus, least_cpus_), kTooMany);
  return divide_up<uint32_t>(cpus, unit_) * unit_;
}

uint32_t CpuCounter::tasks_without_overcommit(uint32_t cpus) const {
  if (tasks_per_core_ == 0 && used_threads_ == threads_) return cpus / cpus_per_task_;
  const uint32_t cores = cpus / threads_;
  if (tasks_per_core_ == 0) return cores * used_threads_ / cpus_per_task_;
  const uint32_t of_group = cores_for(tasks_per_core_);
  return cores / of_group * tasks_per_core_ + cores % of_group * used_threads_ / cpus_per_task_;
}

uint32_t CpuCounter::tasks_on(uint32_t cpus) const {
  return request_->overcommit ? kMostTasksPerNode : tasks_without_overcommit(cpus);
}

uint64_t CpuCounter::most_used_in(uint32_t cpus) const {
  return uint64_t{tasks_without_overcommit(cpus)} * cpus_per_task_;
}

}  // namespace bulkhead::control::inline sched
