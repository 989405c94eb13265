#include "model/resources.h"

#include <algorithm>
#include <utility>

#include "base/scanning.h"
#include "base/text.h"
#include "base/units.h"
#include "model/gpu_request.h"

namespace bulkhead::inline model {
namespace {

constexpr uint64_t kMostOfGres = uint64_t{1} << 50;  // so that sums cannot overflow

std::optional<Counted> parse_gres(std::string_view text) {
  if (text.starts_with("gres/") || text.starts_with("gres:")) text.remove_prefix(5);
  Counted gres;
  if (const size_t colon = text.rfind(':'); colon != text.npos) {
    if (const auto count = parse_scaled(text.substr(colon + 1), kMostOfGres)) {
      gres.count = *count;
      text = text.substr(0, colon);
    }
  }
  const size_t colon = text.find(':');
  gres.name = text.substr(0, colon);
  if (colon != text.npos) gres.type = text.substr(colon + 1);
  const bool bad_type =
      gres.type.empty() || gres.type[0] == '-' || gres.type.find(':') != text.npos;
  if (gres.name.empty() || (colon != text.npos && bad_type)) return std::nullopt;
  return gres;
}

}  // namespace

uint32_t total_cpus(const std::vector<NodeShare>& shares) {
  uint32_t total = 0;
  for (const NodeShare& share : shares) total += share.cpus.size() + share.spared_cpus;
  return total;
}

uint32_t total_tasks(const std::vector<NodeShare>& shares) {
  uint32_t total = 0;
  for (const NodeShare& share : shares) total += share.tasks;
  return total;
}

uint64_t total_memory_mb(const std::vector<NodeShare>& shares) {
  uint64_t total = 0;
  for (const NodeShare& share : shares) total += share.memory_mb;
  return total;
}

bool all_released(const std::vector<NodeShare>& shares) {
  return std::ranges::all_of(shares, &NodeShare::released);
}

std::vector<std::string> node_names(const std::vector<NodeShare>& shares) {
  std::vector<std::string> names;
  for (const NodeShare& share : shares) names.push_back(share.node);
  return names;
}

AdjustableFigures adjustable_figures(const Resources& request) {
  return {request.cpus_per_task,    request.min_cpus_per_node,  request.cpus_per_gpu,
          request.exclusive,        request.memory_per_node_mb, request.memory_per_cpu_mb,
          request.memory_per_gpu_mb};
}

Resources as_asked(Resources request) {
  const auto own = std::exchange(request.before_adjustment, std::nullopt);
  if (!own) return request;
  request.cpus_per_task = own->cpus_per_task;
  request.min_cpus_per_node = own->min_cpus_per_node;
  request.cpus_per_gpu = own->cpus_per_gpu;
  request.exclusive = own->exclusive;
  request.memory_per_node_mb = own->memory_per_node_mb;
  request.memory_per_cpu_mb = own->memory_per_cpu_mb;
  request.memory_per_gpu_mb = own->memory_per_gpu_mb;
  return request;
}

uint32_t least_nodes(const Resources& request) {
  const uint32_t for_tasks =
      request.tasks_per_node > 0
          ? (request.tasks + request.tasks_per_node - 1) / request.tasks_per_node
          : 0;
  const uint32_t named = names_a_pool(request) ? 0 : request.required_nodes.size();
  return std::max({1U, request.min_nodes, for_tasks, named});
}

uint32_t least_tasks(const Resources& request) {
  if (request.tasks > 0) return request.tasks;
  return least_nodes(request) * std::max(1U, request.tasks_per_node);
}

uint32_t least_cpus(const Resources& request) {
  const uint32_t tasks = request.overcommit ? least_nodes(request) : least_tasks(request);
  const uint64_t for_gpus =
      request.cpus_per_gpu == 0
          ? 0
          : std::min<uint64_t>(least_gpus(request), INT32_MAX) * request.cpus_per_gpu;
  return std::max({tasks * std::max(1U, request.cpus_per_task),
                   least_nodes(request) * request.min_cpus_per_node,
                   static_cast<uint32_t>(std::min<uint64_t>(for_gpus, INT32_MAX))});
}

std::string to_string(const std::vector<Counted>& list) {
  std::string text;
  for (const Counted& item : list) {
    if (!text.empty()) text += ',';
    text.append(item.name).append(":");
    if (!item.type.empty()) text.append(item.type).append(":");
    text += std::to_string(item.count);
  }
  return text;
}

std::optional<std::vector<Counted>> parse_gres_list(std::string_view text) {
  std::vector<Counted> list;
  while (!text.empty()) {
    auto gres = parse_gres(take_piece(text, ","));
    if (!gres) return std::nullopt;
    list.push_back(std::move(*gres));
  }
  return list;
}

}  // namespace bulkhead::inline model
