#include "control/sched/spread.h"

#include <algorithm>

namespace bulkhead::control::inline sched {

std::vector<uint32_t> deal_tasks(uint32_t tasks, const std::vector<uint32_t>& capacities) {
  std::vector<uint32_t> counts(capacities.size());
  for (uint32_t before = 0; tasks > 0 && tasks != before;) {
    before = tasks;
    for (size_t i = 0; i < counts.size() && tasks > 0; ++i) {
      if (counts[i] == capacities[i]) continue;
      ++counts[i];
      --tasks;
    }
  }
  return counts;
}

std::vector<uint32_t> deal_evenly(uint32_t count, const std::vector<Portion>& nodes) {
  std::vector<uint32_t> limits(nodes.size());
  std::ranges::transform(nodes, limits.begin(), &Portion::most);
  return deal_tasks(count, limits);
}

std::vector<uint32_t> fill_in_order(uint32_t count, const std::vector<Portion>& nodes,
                                    size_t needed) {
  const auto least_of = [&](size_t i) { return std::clamp(nodes[i].least, 1U, nodes[i].most); };
  int64_t spare = count;
  for (size_t i = 0; i < std::min(needed, nodes.size()); ++i) spare -= least_of(i);
  std::vector<uint32_t> limits;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (i < needed) spare += least_of(i);
    limits.push_back(std::clamp<int64_t>(spare, 1, nodes[i].most));
    spare -= limits.back();
  }
  return deal_tasks(count, limits);
}

void lay_out_tasks(const Resources& request, bool packs_nodes, std::vector<NodeShare>& shares) {
  if (shares.size() < 2 || request.tasks == 0 || request.overcommit) return;
  std::vector<Portion> portions;
  for (const NodeShare& share : shares) {
    uint32_t most = used_cpus(share) / std::max(1U, request.cpus_per_task);
    if (request.tasks_per_node != 0) most = std::min(most, request.tasks_per_node);
    portions.push_back({1, std::max(most, share.tasks)});
  }
  const std::vector<uint32_t> counts = packs_nodes
                                           ? fill_in_order(request.tasks, portions, shares.size())
                                           : deal_evenly(request.tasks, portions);
  for (size_t i = 0; i < shares.size(); ++i) shares[i].tasks = counts[i];
}

}  // namespace bulkhead::control::inline sched
