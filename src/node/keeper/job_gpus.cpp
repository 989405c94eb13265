#include "node/keeper/job_gpus.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "model/lists.h"
#include "node/contain/host.h"

namespace bulkhead::node::inline keeper {
namespace {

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

std::string numbers_seen(const NodeDevices& node, GpuList gpus, const GpuList* reachable) {
  for (uint32_t& gpu : gpus) gpu = number_seen(node, gpu, reachable);
  std::ranges::sort(gpus);
  return with_commas(gpus);
}

// AMD's runtime first applies its own variable, and then these two to the GPUs that are left.
bool counts_after_rocr(const NodeDevices& node, std::string_view variable, uint32_t gpu) {
  const auto is_amds = [](const std::string& file) { return file.starts_with("/dev/dri/"); };
  return (variable == "CUDA_VISIBLE_DEVICES" || variable == "GPU_DEVICE_ORDINAL") &&
         gpu < node.devices.size() && std::ranges::any_of(node.devices[gpu].files, is_amds) &&
         holds(node.variables, "ROCR_VISIBLE_DEVICES");
}

// For each task, the places in `gpus` of those beside its CPUs, or whose place is not known.
std::vector<GpuChoice> gpus_near(const JobSetting& setting, const GpuList& gpus,
                                 const std::vector<TaskCpus::Cpus>& tasks) {
  const std::vector<GpuPlace>& known = setting.start.gpus;
  std::vector<GpuChoice> near(tasks.size());
  for (uint32_t place = 0; place < gpus.size(); ++place) {
    const auto* cpus = gpus[place] < known.size() ? &known[gpus[place]].near_cpus : nullptr;
    const auto is_beside = [&](uint32_t cpu) { return std::ranges::binary_search(*cpus, cpu); };
    for (size_t task = 0; task < tasks.size(); ++task) {
      if (cpus == nullptr || cpus->empty() || std::ranges::any_of(tasks[task], is_beside))
        near[task].push_back(place);
    }
  }
  return near;
}

void name_gpus(const NodeDevices& node, const GpuList& used, const GpuList* reachable,
               Environment& environment) {
  const bool is_by_bus = std::ranges::all_of(used, [&](uint32_t gpu) {
    return gpu < node.devices.size() && !node.devices[gpu].uuid.empty();
  });
  GpuList from_zero(used.size());
  std::iota(from_zero.begin(), from_zero.end(), 0);
  for (const std::string& name : node.variables) {
    set_variable(environment, name,
                 counts_after_rocr(node, name, used.front()) ? with_commas(from_zero)
                                                             : numbers_seen(node, used, reachable));
  }
  // Left to itself, CUDA counts the fastest first.
  if (is_by_bus && holds(node.variables, "CUDA_VISIBLE_DEVICES"))
    set_variable(environment, "CUDA_DEVICE_ORDER", "PCI_BUS_ID");
}

const GpuList& gpus_of(const JobSetting& setting, const Step& step, const NodeShare& share) {
  return step.lists_gpus || !share.gpus.empty() ? share.gpus : setting.share().gpus;
}

bool may_fence_tasks(const JobSetting& setting, const GpuList& gpus, uint32_t tasks) {
  return setting.fences_devices && setting.start.devices.constrain_tasks && gpus.size() > 1 &&
         tasks > 1;
}

// What it has inherited would name the GPUs of others.
void name_no_gpus(const NodeDevices& node, Environment& environment) {
  if (node.devices.empty()) return;
  for (const std::string& name : node.variables) unset_variable(environment, name);
  for (const char* name : {"SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE"})
    unset_variable(environment, name);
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

std::optional<std::vector<std::string>> files_hidden_from_step(const JobSetting& setting,
                                                               const Step& step,
                                                               const NodeShare& share) {
  const GpuList& held = gpus_of(setting, step, share);
  if (!setting.fences_devices ||
      (held.size() >= setting.share().gpus.size() && !may_fence_tasks(setting, held, share.tasks)))
    return std::nullopt;
  return files_hidden_from(setting.start.devices, held);
}

void describe_job_gpus(const JobSetting& setting, bool is_fenced, Environment& environment) {
  const GpuList& gpus = setting.share().gpus;
  if (gpus.empty()) return name_no_gpus(setting.start.devices, environment);
  set_variable(environment, "SLURM_JOB_GPUS", numbers_seen(setting.start.devices, gpus, nullptr));
  set_variable(environment, "SLURM_GPUS_ON_NODE", std::to_string(gpus.size()));
  name_gpus(setting.start.devices, gpus, is_fenced ? &gpus : nullptr, environment);
}

Result<StepGpus> StepGpus::plan(const JobSetting& setting, const Step& step, const NodeShare& share,
                                const AttachStep& request, const TaskCpus& cpus) {
  StepGpus made;
  made.setting_ = &setting;
  made.gpus_ = gpus_of(setting, step, share);
  if (made.gpus_.empty()) return made;
  BH_TRY(made.bind(share, request, cpus));
  BH_TRY(made.build_fences(request));
  return made;
}

Result<> StepGpus::bind(const NodeShare& step, const AttachStep& request, const TaskCpus& cpus) {
  const std::string_view text =
      request.tres_binding.empty()
          ? find_variable(request.environment, kGpuBindingVariable).value_or("")
          : gpu_part_of(request.tres_binding);
  binding_ =
      parse_gpu_binding(text).value_or(GpuBinding{request.gpus_per_task, request.tasks_per_gpu});
  // As in Slurm, a task that is alone on its node has all.
  if (step.tasks == 1) binding_ = {};
  std::vector<GpuChoice> near(step.tasks);
  if (binding_.goes_by_nearness())
    near = gpus_near(*setting_, gpus_, cpus.places(binding_.wants_closest));
  auto dealt = binding_.deal(gpus_.size(), near);
  if (!dealt) {
    return fail("--gpu-bind names a GPU beyond the {} that the step has on {}", gpus_.size(),
                step.node);
  }
  of_tasks_ = std::move(*dealt);
  return {};
}

GpuList StepGpus::used_by(uint32_t local_task) const {
  GpuList used;
  for (const uint32_t place : of_tasks_[local_task]) used.push_back(gpus_[place]);
  return used;
}

std::string StepGpus::report(uint32_t local_task) const {
  if (!binding_.verbose) return "";
  const NodeDevices& node = setting_->start.devices;
  const GpuList used = used_by(local_task);
  return format(
      "gpu-bind: usable_gres={}; bit_alloc={}; local_inx={}; global_list={}; local_list={}\n",
      format_cpu_mask(of_tasks_[local_task]), format_cpu_mask(gpus_), gpus_.size(),
      numbers_seen(node, used, nullptr), numbers_seen(node, used, reachable()));
}

Result<> StepGpus::build_fences(const AttachStep& request) {
  if (!may_fence_tasks(*setting_, gpus_, of_tasks_.size())) return {};
  const std::string_view flags =
      find_variable(request.environment, "SLURM_GRES_FLAGS").value_or("");
  if (holds(split(flags, ','), std::string_view("allow-task-sharing"))) return {};
  for (uint32_t task = 0; task < of_tasks_.size(); ++task) {
    if (const GpuList used = used_by(task); used.size() < gpus_.size())
      BH_TRY(fences_.add(task, files_hidden_from(setting_->start.devices, used)));
  }
  return {};
}

void StepGpus::describe_to_task(uint32_t local_task, bool has_own_fence,
                                Environment& environment) const {
  if (gpus_.empty()) return name_no_gpus(setting_->start.devices, environment);
  const GpuList used = used_by(local_task);
  set_variable(environment, "SLURM_STEP_GPUS",
               numbers_seen(setting_->start.devices, used, nullptr));
  set_variable(environment, "SLURM_GPUS_ON_NODE", std::to_string(gpus_.size()));
  name_gpus(setting_->start.devices, used, has_own_fence ? &used : reachable(), environment);
}

}  // namespace bulkhead::node::inline keeper
