#include "model/step_outline.h"

#include <algorithm>
#include <utility>

#include "base/hostlist.h"

namespace bulkhead::inline model {
namespace {

// Whole grants have one copy in the controller, and outlines one for each node.
constexpr size_t kWidestWholeGrant = 16;
constexpr size_t kLeastNodesPerRun = 8;

bool names_several_nodes(const NodeShare& share) {
  return share.node.find_first_of("[,") != std::string::npos;
}

}  // namespace

std::optional<Step> outline_of(const Step& whole) {
  const std::vector<NodeShare>& all = whole.shares;
  if (all.size() <= kWidestWholeGrant || !whole.layout.hosts.empty()) return std::nullopt;
  std::vector<NodeShare> runs;
  for (auto next = all.begin(); next != all.end();) {
    const uint32_t tasks = next->tasks;
    std::vector<std::string> names;
    for (; next != all.end() && next->tasks == tasks; ++next) names.push_back(next->node);
    runs.push_back({fold_hostlist(names), tasks});
  }
  if (runs.size() * kLeastNodesPerRun > all.size()) return std::nullopt;
  Step outline = whole;
  outline.shares = std::move(runs);
  return outline;
}

Step outline_for(Step outline, const NodeShare& receiver) {
  outline.shares.push_back(receiver);
  return outline;
}

bool fill_in_outline(Step& step) {
  if (std::ranges::none_of(step.shares, names_several_nodes)) return true;
  std::vector<NodeShare> runs = std::exchange(step.shares, {});
  NodeShare own = std::move(runs.back());
  runs.pop_back();
  for (const NodeShare& run : runs) {
    auto names = expand_hostlist(run.node);
    if (!names || step.shares.size() + names->size() > kMostHosts) return false;
    for (std::string& name : *names) step.shares.push_back({std::move(name), run.tasks});
  }
  const auto place = std::ranges::find(step.shares, own.node, &NodeShare::node);
  if (place == step.shares.end()) return false;
  *place = std::move(own);
  return true;
}

}  // namespace bulkhead::inline model
