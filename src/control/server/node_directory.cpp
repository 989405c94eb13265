#include "control/server/node_directory.h"

#include <algorithm>
#include <utility>

namespace bulkhead::control::inline server {
namespace {

// An agent is dropped after three beats, which is early in SlurmdTimeout.
constexpr uint64_t kBeatsInTimeout = 9;
// A short SlurmdTimeout must not flood the controller, and a long one must not hide a cut link.
constexpr uint64_t kShortestBeatMs = 1000;
constexpr uint64_t kLongestBeatMs = 20'000;
// Where there is a backup to turn to, agents must notice a frozen leader within seconds.
constexpr uint32_t kFailoverBeatMs = 3000;

}  // namespace

NodeDirectory::NodeDirectory(std::shared_ptr<const ClusterConfig> cluster, FetchedFiles files)
    : cluster_(std::move(cluster)), files_(std::move(files)) {
  for (const NodeSpec& node : cluster_->nodes) {
    by_name_.emplace(node.name, &node);
    if (!spans_hosts()) continue;
    by_host_.emplace(host_key(host_of(node)), &node);
    ++nodes_per_host_[host_of(node)];
    ++nodes_per_address_[address_of(node)];
  }
}

const NodeSpec* NodeDirectory::find(const std::string& node) const {
  const auto found = by_name_.find(node);
  return found != by_name_.end() ? found->second : nullptr;
}

const NodeSpec* NodeDirectory::node_on(const std::string& host,
                                       std::string_view peer_address) const {
  auto found = by_host_.find(host_key(host));
  if (found == by_host_.end() && is_loopback(peer_address)) found = by_host_.find("localhost");
  return found != by_host_.end() ? found->second : nullptr;
}

Welcome NodeDirectory::welcome(const NodeSpec* node, const std::string& peer_address) const {
  Welcome site{.cluster = cluster_->name, .life = cluster_->node_life, .address = peer_address};
  if (node == nullptr) return site;
  site.node = *node;
  site.policy = cluster_->containment;
  site.nodes_on_host = cluster_->nodes.size();
  site.scripts = cluster_->scripts;
  site.devices = cluster_->devices;
  if (!spans_hosts()) return site;
  site.nodes_on_host =
      std::max(nodes_per_host_.at(host_of(*node)), nodes_per_address_.at(address_of(*node)));
  site.address = endpoint_of(*node, peer_address).address;
  return site;
}

Directions NodeDirectory::directions(const NodeSpec* node, bool with_files) const {
  const Membership& membership = cluster_->membership;
  Directions directions;
  for (const ControllerHost& host : membership.controllers)
    directions.controllers.push_back({host.address, membership.controller_port});
  if (node != nullptr) directions.agent_port = endpoint_of(*node, "").port;
  const uint64_t timeout_ms = uint64_t{cluster_->node_life.silence_seconds} * 1000;
  directions.beat_ms =
      timeout_ms == 0 ? kLongestBeatMs
                      : std::clamp(timeout_ms / kBeatsInTimeout, kShortestBeatMs, kLongestBeatMs);
  directions.controller_ms = membership.controllers.size() > 1
                                 ? std::min(directions.beat_ms, kFailoverBeatMs)
                                 : directions.beat_ms;
  if (with_files) {
    directions.files = files_.configuration;
    directions.programs = files_.programs;
  }
  return directions;
}

// Where the configuration gives only a name, the address that the agent came from needs no DNS.
Endpoint NodeDirectory::endpoint_of(const NodeSpec& node, const std::string& peer_address) const {
  const bool is_stated = !node.address.empty() || !node.host.empty();
  const bool is_seen = !peer_address.empty() && !is_loopback(peer_address);
  return {!is_stated && is_seen ? peer_address : address_of(node),
          node.port != 0 ? node.port : cluster_->membership.agent_port};
}

}  // namespace bulkhead::control::inline server
