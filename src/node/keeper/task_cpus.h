// Which of its step's CPUs each task on this node runs on.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "node/keeper/setting.h"
#include "wire/cpu_binding.h"

namespace bulkhead::node::inline keeper {

class TaskCpus {
 public:
  using Cpus = std::vector<uint32_t>;

  static Result<TaskCpus> plan(const JobSetting& setting, const Step& step, const NodeShare& share,
                               const AttachStep& request);

  // In the host's numbers. Empty: the task keeps what it has.
  const Cpus& of_task(uint32_t local) const { return bound_.empty() ? of_step_ : bound_[local]; }
  // For each task, in the node's numbering. Where tasks cannot be bound, each has all of the
  // step's, or with `as_if_bound` those that it would have had.
  std::vector<Cpus> places(bool as_if_bound) const;
  // SLURM_CPU_BIND and its kin, if anything binds the tasks.
  Environment variables() const;
  bool is_verbose() const { return binding_.verbose; }
  // What --cpu-bind=verbose says of the calling process. `task` names it.
  std::string report(const std::string& task) const;

 private:
  bool has_own_cpus() const;
  Result<> choose_binding(const Step& step, const AttachStep& request);
  std::vector<HostCpu> threads_of_step() const;
  std::vector<HostCpu> threads_of_host() const;
  bool uses_masks() const;

  const JobSetting* setting_ = nullptr;
  const NodeShare* share_ = nullptr;
  CpuBinding binding_;
  TaskShape shape_;
  bool is_described_ = false;
  Cpus of_step_;
  std::vector<Cpus> bound_;  // of each task; empty: all have the step's
};

}  // namespace bulkhead::node::inline keeper
