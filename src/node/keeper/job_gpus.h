// Which of the node's GPUs a job, a step or a task can open, and how it is told of them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/gpu_binding.h"
#include "node/keeper/setting.h"
#include "node/keeper/task_cpus.h"
#include "node/keeper/task_fences.h"

namespace bulkhead::node::inline keeper {

// As in NodeShare::gpus.
using GpuList = std::vector<uint32_t>;

// The files of the node's other GPUs.
std::vector<std::string> files_hidden_from(const NodeDevices& node, const GpuList& held);
// Nothing if the job's fence will do for the step and for all of its tasks.
std::optional<std::vector<std::string>> files_hidden_from_step(const JobSetting& setting,
                                                               const Step& step,
                                                               const NodeShare& share);

// For a process of the job that is in none of its steps. The site's scripts are outside its fence.
void describe_job_gpus(const JobSetting& setting, bool is_fenced, Environment& environment);

// The GPUs of a step on this node.
class StepGpus {
 public:
  // As root, since it may fence the tasks off from each other's GPUs.
  static Result<StepGpus> plan(const JobSetting& setting, const Step& step, const NodeShare& share,
                               const AttachStep& request, const TaskCpus& cpus);

  Result<bool> enter_fence(uint32_t local_task) const { return fences_.enter(local_task); }
  void describe_to_task(uint32_t local_task, bool has_own_fence, Environment& environment) const;
  bool is_verbose() const { return binding_.verbose; }
  // What --gpu-bind=verbose says, if that was given.
  std::string report(uint32_t local_task) const;

 private:
  Result<> bind(const NodeShare& step, const AttachStep& request, const TaskCpus& cpus);
  Result<> build_fences(const AttachStep& request);
  GpuList used_by(uint32_t local_task) const;
  const GpuList* reachable() const { return setting_->fences_devices ? &gpus_ : nullptr; }

  const JobSetting* setting_ = nullptr;
  GpuList gpus_;
  GpuBinding binding_;
  std::vector<GpuChoice> of_tasks_;
  TaskFences fences_;
};

}  // namespace bulkhead::node::inline keeper
