#include "model/gpu_request.h"

#include <algorithm>

namespace bulkhead::inline model {
namespace {

std::vector<Counted> as_gres(const Resources& request, uint32_t gpus) {
  const Counted* entry = gpus != 0 ? gpu_entry(request) : nullptr;
  if (entry == nullptr) return {};
  return {{entry->name, entry->type, gpus}};
}

}  // namespace

const Counted* gpu_entry(const Resources& request) {
  for (const Counted& item : request.gres) {
    if (item.name == "gpu" && item.count != 0) return &item;
  }
  return nullptr;
}

bool is_gpu_variable(std::string_view name) {
  return std::ranges::count(kGpuVariables, name, &GpuVariable::name) != 0;
}

GpuNeed::GpuNeed(const Resources& request) {
  if ((request.gpus | request.gpus_per_task | request.tasks_per_gpu) == 0) return;
  kind = gpu_entry(request);
  if (kind == nullptr) return;
  if (request.gpus_per_task != 0) {
    per_task = request.gpus_per_task;
  } else if (request.tasks_per_gpu != 0 && request.tasks % request.tasks_per_gpu == 0 &&
             request.tasks != 0) {
    tasks_per_gpu = request.tasks_per_gpu;
    most_nodes = request.tasks / tasks_per_gpu;
  } else if (request.gpus > kind->count) {
    total = request.gpus;
    most_nodes = total / kind->count;
  } else {
    kind = nullptr;
    if (request.gpus != 0) most_nodes = 1;
  }
}

uint64_t GpuNeed::on_node(uint32_t tasks, uint32_t dealt) const {
  const uint64_t for_tasks = tasks_per_gpu != 0
                                 ? (uint64_t{tasks} + tasks_per_gpu - 1) / tasks_per_gpu
                                 : uint64_t{tasks} * per_task;
  return std::max({kind->count, for_tasks, uint64_t{dealt}});
}

uint32_t GpuNeed::tasks_within(uint32_t tasks, uint64_t gpus) const {
  if (gpus < kind->count) return 0;
  if (per_task != 0) return std::min<uint64_t>(tasks, gpus / per_task);
  if (tasks_per_gpu != 0) return std::min<uint64_t>(tasks / tasks_per_gpu, gpus) * tasks_per_gpu;
  return tasks;
}

std::vector<Counted> least_gres(const Resources& request) {
  const GpuNeed need(request);
  std::vector<Counted> all;
  for (const Counted& item : request.gres) {
    uint64_t count = item.count * least_nodes(request);
    if (&item == need.kind) count = std::max(count, need.on_node(least_tasks(request), need.total));
    all.push_back({item.name, item.type, count});
  }
  return all;
}

uint64_t count_gpus(const std::vector<Counted>& gres) {
  uint64_t count = 0;
  for (const Counted& item : gres) count += item.name == "gpu" ? item.count : 0;
  return count;
}

uint64_t least_gpus(const Resources& request) { return count_gpus(least_gres(request)); }

std::vector<Counted> gres_per_node(const Resources& request) {
  const GpuNeed need(request);
  std::vector<Counted> fixed;
  for (const Counted& item : request.gres) {
    // The least that follows from the other options would mislead.
    if (&item != need.kind || item.count > std::max(1U, need.per_task)) fixed.push_back(item);
  }
  return fixed;
}

std::vector<Counted> gres_per_job(const Resources& request) {
  return as_gres(request, request.gpus);
}

std::vector<Counted> gres_per_task(const Resources& request) {
  return as_gres(request, request.gpus_per_task);
}

}  // namespace bulkhead::inline model
