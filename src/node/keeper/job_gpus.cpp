#include "node/keeper/job_gpus.h"

#include <algorithm>

#include "model/lists.h"
#include "node/contain/host.h"

namespace bulkhead::node::inline keeper {
namespace {

std::string gpu_list_text(GpuList gpus) {
  std::ranges::sort(gpus);
  return with_commas(gpus);
}

// A driver counts only the GPUs that the process can open. `reachable` is null if it can open all.
uint32_t number_seen(const NodeDevices& node, uint32_t gpu, const GpuList* reachable) {
  if (gpu >= node.devices.size()) return gpu;
  const uint32_t number = node.devices[gpu].number;
  uint32_t hidden_before = 0;
  for (uint32_t other = 0; reachable != nullptr && other < node.devices.size(); ++other) {
    const Device& device = node.devices[other];
    if (device.number < number && !device.files.empty() && !holds(*reachable, other))
      ++hidden_before;
  }
  return number - std::min(number, hidden_before);
}

void name_gpus(const NodeDevices& node, const GpuList& used, const GpuList* reachable,
               Environment& environment) {
  GpuList numbers;
  bool is_by_bus = true;
  for (const uint32_t gpu : used) {
    numbers.push_back(number_seen(node, gpu, reachable));
    is_by_bus &= gpu < node.devices.size() && !node.devices[gpu].uuid.empty();
  }
  for (const std::string& name : node.variables)
    set_variable(environment, name, gpu_list_text(numbers));
  // Left to itself, CUDA counts the fastest first.
  if (is_by_bus && holds(node.variables, "CUDA_VISIBLE_DEVICES"))
    set_variable(environment, "CUDA_DEVICE_ORDER", "PCI_BUS_ID");
}

}  // namespace

std::vector<std::string> files_hidden_from(const NodeDevices& node, const GpuList& held) {
  std::vector<std::string> hidden;
  for (const Device& device : node.devices)
    hidden.insert(hidden.end(), device.files.begin(), device.files.end());
  // Two GPUs may have a file in common.
  for (const uint32_t gpu : held) {
    if (gpu >= node.devices.size()) continue;
    for (const std::string& file : node.devices[gpu].files) std::erase(hidden, file);
  }
  return hidden;
}

std::vector<std::string> files_hidden_from_step(const JobSetting& setting, const GpuList& held) {
  if (!setting.fences_devices || held.empty() || held.size() >= setting.share().gpus.size())
    return {};
  return files_hidden_from(setting.start.devices, held);
}

void describe_job_gpus(const JobSetting& setting, bool is_fenced, Environment& environment) {
  const GpuList& gpus = setting.share().gpus;
  if (gpus.empty()) return;
  set_variable(environment, "SLURM_JOB_GPUS", gpu_list_text(gpus));
  set_variable(environment, "SLURM_GPUS_ON_NODE", std::to_string(gpus.size()));
  name_gpus(setting.start.devices, gpus, is_fenced ? &gpus : nullptr, environment);
}

Result<StepGpus> StepGpus::plan(const JobSetting& setting, const NodeShare& step,
                                const AttachStep& request) {
  StepGpus made;
  made.setting_ = &setting;
  made.gpus_ = step.gpus.empty() ? setting.share().gpus : step.gpus;
  if (made.gpus_.empty()) return made;
  made.binding_ = {request.gpus_per_task, request.tasks_per_gpu};
  const auto text = find_variable(request.environment, kGpuBindingVariable);
  if (const auto binding = text ? parse_gpu_binding(*text) : std::nullopt) made.binding_ = *binding;
  for (uint32_t task = 0; task < step.tasks; ++task) {
    if (!made.binding_.places_of(task, made.gpus_.size()).empty()) continue;
    return fail("--gpu-bind names a GPU beyond the {} that the step has on {}", made.gpus_.size(),
                step.node);
  }
  return made;
}

void StepGpus::describe_to_task(uint32_t local_task, Environment& environment) const {
  if (gpus_.empty()) return;
  GpuList used;
  for (const uint32_t place : binding_.places_of(local_task, gpus_.size()))
    used.push_back(gpus_[place]);
  set_variable(environment, "SLURM_STEP_GPUS", gpu_list_text(used));
  set_variable(environment, "SLURM_GPUS_ON_NODE", std::to_string(gpus_.size()));
  name_gpus(setting_->start.devices, used, setting_->fences_devices ? &gpus_ : nullptr,
            environment);
}

}  // namespace bulkhead::node::inline keeper
