#include "wire/wide_launch.h"

#include <utility>

namespace bulkhead::inline wire {
namespace {

// Up to this many nodes, every node's share is few enough bytes to send whole to each.
constexpr size_t kWidestWholeLaunch = 16;
constexpr uint64_t kMostOutlinedNodes = 1 << 20;
constexpr uint64_t kMostOutlinedCpus = 1 << 26;

}  // namespace

LaunchWriter::LaunchWriter(Launch whole) : common_(std::move(whole)) {
  if (shares_of(common_.job).size() <= kWidestWholeLaunch) return;
  shares_ = std::exchange(shares_of(common_.job), {});
  std::vector<AlikeShares>& outline = common_.outline;
  for (const NodeShare& share : shares_) {
    indexes_.emplace(share.node, indexes_.size());
    const auto cpus = static_cast<uint32_t>(share.cpus.size());
    if (outline.empty() || outline.back().tasks != share.tasks || outline.back().cpus != cpus ||
        outline.back().unused_cpus != share.unused_cpus) {
      outline.push_back({0, share.tasks, cpus, share.unused_cpus});
    }
    ++outline.back().nodes;
  }
}

Launch LaunchWriter::for_node(const std::string& node) const& {
  Launch launch = common_;
  if (!is_wide()) return launch;
  const auto own = indexes_.find(node);
  launch.own_index = own != indexes_.end() ? own->second : 0;
  shares_of(launch.job) = {shares_.front(), shares_[launch.own_index]};
  return launch;
}

Launch LaunchWriter::for_node(const std::string& node) && {
  return is_wide() ? for_node(node) : std::move(common_);
}

bool fill_in_outline(Launch& launch) {
  if (launch.outline.empty()) return true;
  uint64_t nodes = 0;
  uint64_t cpus = 0;
  for (const AlikeShares& alike : launch.outline) {
    nodes += alike.nodes;
    cpus += uint64_t{alike.nodes} * alike.cpus;
    if (nodes > kMostOutlinedNodes || cpus > kMostOutlinedCpus) return false;
  }
  if (!launch.job.run || shares_of(launch.job).size() != 2 || launch.own_index >= nodes) {
    return false;
  }
  std::vector<NodeShare>& shares = shares_of(launch.job);
  std::vector<NodeShare> known = std::exchange(shares, {});
  for (const AlikeShares& alike : std::exchange(launch.outline, {})) {
    if (alike.nodes == 0) continue;
    shares.insert(shares.end(), alike.nodes,
                  {.tasks = alike.tasks,
                   .cpus = std::vector<uint32_t>(alike.cpus),
                   .unused_cpus = alike.unused_cpus});
  }
  shares.front() = std::move(known.front());
  shares[launch.own_index] = std::move(known.back());
  return true;
}

}  // namespace bulkhead::inline wire
