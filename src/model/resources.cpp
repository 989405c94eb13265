#include "model/resources.h"

#include <algorithm>

namespace bulkhead::inline model {

uint32_t total_cpus(const std::vector<NodeShare>& shares) {
  uint32_t total = 0;
  for (const NodeShare& share : shares) total += share.cpus.size();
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
  return std::all_of(shares.begin(), shares.end(),
                     [](const NodeShare& each) { return each.released; });
}

std::vector<std::string> node_names(const std::vector<NodeShare>& shares) {
  std::vector<std::string> names;
  for (const NodeShare& share : shares) names.push_back(share.node);
  return names;
}

uint32_t least_nodes(const Resources& request) {
  const uint32_t for_tasks =
      request.tasks_per_node > 0
          ? (request.tasks + request.tasks_per_node - 1) / request.tasks_per_node
          : 0;
  return std::max(
      {1U, request.min_nodes, for_tasks, static_cast<uint32_t>(request.required_nodes.size())});
}

uint32_t least_tasks(const Resources& request) {
  if (request.tasks > 0) return request.tasks;
  return least_nodes(request) * std::max(1U, request.tasks_per_node);
}

uint32_t least_cpus(const Resources& request) {
  const uint32_t tasks = request.overcommit ? least_nodes(request) : least_tasks(request);
  return std::max(tasks * std::max(1U, request.cpus_per_task),
                  least_nodes(request) * request.min_cpus_per_node);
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

}  // namespace bulkhead::inline model
