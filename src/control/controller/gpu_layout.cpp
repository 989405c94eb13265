#include "control/controller/gpu_layout.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/hostlist.h"
#include "base/text.h"

namespace bulkhead::control::inline controller {
namespace {

bool has_gpus_in_use(const NodeStock& node) {
  const auto holds_gpus = [](const Tenant& tenant) { return !tenant.share().gpus.empty(); };
  return !node.withheld.gpus.empty() || std::ranges::any_of(node.tenants, holds_gpus);
}

// For each of these nodes, all that decides which device stands at which position.
std::map<std::string, std::string> describe_gpu_layouts(const ClusterConfig& config,
                                                        const std::set<std::string>& nodes) {
  std::map<std::string, std::string> layouts;
  for (const NodeSpec& node : config.nodes) {
    if (!nodes.contains(node.name)) continue;
    std::vector<Counted> kinds = node.gres;
    std::erase_if(kinds, [](const Counted& kind) { return kind.name != "gpu"; });
    layouts[node.name] = to_string(kinds);
  }
  const std::vector<std::string> all(nodes.begin(), nodes.end());
  for (const GresLine& line : config.devices.lines) {
    if (line.name != "gpu" && !line.name.empty()) continue;
    const std::string text = format("\n{} {} {} {} {}", line.name, line.type, line.count,
                                    line.detects ? "detected" : "listed", join(line.files, ","));
    const auto named = expand_hostlist(line.nodes);
    for (const std::string& node : line.nodes.empty() || !named ? all : *named) {
      if (const auto layout = layouts.find(node); layout != layouts.end()) layout->second += text;
    }
  }
  return layouts;
}

}  // namespace

Result<> check_held_gpus_stay(const Inventory& inventory, const ClusterConfig& next) {
  std::set<std::string> busy;
  for (const NodeStock& node : inventory.nodes()) {
    if (has_gpus_in_use(node)) busy.insert(node.spec->name);
  }
  const auto before = describe_gpu_layouts(inventory.config(), busy);
  std::vector<std::string> changed;
  for (const auto& [node, layout] : describe_gpu_layouts(next, busy)) {
    if (layout != before.at(node)) changed.push_back(node);
  }
  if (changed.empty()) return {};
  sort_hosts(changed);
  return fail(
      "the GPUs of {} cannot change in Gres= or gres.conf while jobs hold some; drain first, and "
      "let those jobs end",
      fold_hostlist(changed));
}

}  // namespace bulkhead::control::inline controller
