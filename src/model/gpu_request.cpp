#include "model/gpu_request.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/format.h"
#include "base/units.h"

namespace bulkhead::inline model {
namespace {

std::vector<Counted> as_gres(const Resources& request, uint32_t gpus) {
  const Counted* entry = gpus != 0 ? gpu_entry(request) : nullptr;
  if (entry == nullptr) return {};
  return {{entry->name, entry->type, gpus}};
}

bool has_other_gpu_counts(const Resources& request) {
  return (request.gpus | request.gpus_per_task | request.gpus_per_socket) != 0;
}

// The least on a node that follows from the other options. To show it would mislead.
const Counted* implied_entry(const Resources& request) {
  return has_other_gpu_counts(request) && !request.names_gpus_per_node ? gpu_entry(request)
                                                                       : nullptr;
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
  if (request.names_gpus_per_node) {
    if (request.gpus != 0) most_nodes = std::max<uint64_t>(1, request.gpus / kind->count);
    kind = nullptr;
  } else if (request.gpus_per_task != 0) {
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
  const Counted* implied = implied_entry(request);
  std::vector<Counted> fixed;
  for (const Counted& item : request.gres) {
    if (&item != implied) fixed.push_back(item);
  }
  return fixed;
}

void set_gres_per_node(Resources& request, std::vector<Counted> gres) {
  const Counted* implied = implied_entry(request);
  const uint64_t gpus = count_gpus(gres);
  if (gpus == 0 && implied != nullptr) gres.push_back(*implied);
  request.names_gpus_per_node = gpus != 0 && has_other_gpu_counts(request);
  request.gres = std::move(gres);
  // Memory for each GPU comes with a figure for the node, which the controller works out again.
  if (request.memory_per_gpu_mb != 0) request.memory_per_node_mb.reset();
  if (gpu_entry(request) == nullptr) request.memory_per_gpu_mb = 0;
  if (gpus != 0 && request.gpus > gpus) {
    request.min_nodes =
        std::max<uint64_t>(request.min_nodes, divide_up<uint64_t>(request.gpus, gpus));
    request.max_nodes = std::max(request.max_nodes, request.min_nodes);
    request.gpus = request.min_nodes * gpus;
  }
}

std::vector<Counted> gres_per_job(const Resources& request) {
  return as_gres(request, request.gpus);
}

std::vector<Counted> gres_per_task(const Resources& request) {
  return as_gres(request, request.gpus_per_task);
}

std::vector<Counted> gres_per_socket(const Resources& request) {
  return as_gres(request, request.gpus_per_socket);
}

void follow_gpu_counts(Resources& request, const Resources& before, std::vector<Counted> per_node,
                       std::string type) {
  if (request.memory_per_gpu_mb != before.memory_per_gpu_mb)
    request.memory_per_node_mb = request.memory_per_cpu_mb = std::nullopt;
  const auto counts = [](const Resources& it) {
    return std::tie(it.gpus, it.gpus_per_task, it.gpus_per_socket);
  };
  if (counts(request) == counts(before) && per_node == gres_per_node(before) && type.empty())
    return;
  if (const Counted* entry = gpu_entry(before); entry != nullptr && type.empty())
    type = entry->type;
  const uint64_t least_on_node = std::max<uint64_t>(
      {request.gpus != 0 ? 1U : 0U, request.gpus_per_task,
       uint64_t{request.gpus_per_socket} * std::max(1U, request.sockets_per_node)});
  if (request.tasks_per_gpu != 0 && request.gpus != before.gpus) {
    const uint64_t tasks = uint64_t{request.gpus} * request.tasks_per_gpu;
    if (tasks != 0) request.tasks = std::min<uint64_t>(tasks, UINT32_MAX);
    if (tasks == 0) request.tasks_per_gpu = 0;
  }
  request.gres.clear();
  if (least_on_node != 0) request.gres.push_back({"gpu", std::move(type), least_on_node});
  request.names_gpus_per_node = false;
  set_gres_per_node(request, std::move(per_node));
}

std::string tres_per_task_text(uint32_t cpus, const std::vector<Counted>& gres) {
  std::string text = cpus != 0 ? format("cpu={}", cpus) : "";
  for (const Counted& item : gres) {
    text += format("{}gres/{}{}{}={}", text.empty() ? "" : ",", item.name,
                   item.type.empty() ? "" : ":", item.type, item.count);
  }
  return text;
}

}  // namespace bulkhead::inline model
