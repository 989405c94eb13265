// What one configuration tells the agents: which node a host is, and where the others are.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "control/server/fetched_files.h"
#include "wire/node_messages.h"

namespace bulkhead::control::inline server {

class NodeDirectory {
 public:
  NodeDirectory(std::shared_ptr<const ClusterConfig> cluster, FetchedFiles files);

  const ClusterConfig& cluster() const { return *cluster_; }
  bool spans_hosts() const { return !cluster_->membership.controllers.empty(); }
  const NodeSpec* find(const std::string& node) const;
  // The first, if the host has several.
  const NodeSpec* node_on(const std::string& host, std::string_view peer_address) const;

  // `node` is null for a login host. `peer_address` is where its agent has connected from.
  Welcome welcome(const NodeSpec* node, const std::string& peer_address) const;
  Directions directions(const NodeSpec* node, bool with_files) const;
  Endpoint endpoint_of(const NodeSpec& node, const std::string& peer_address) const;

 private:
  uint32_t count_nodes_beside(const NodeSpec& node) const;

  std::shared_ptr<const ClusterConfig> cluster_;
  FetchedFiles files_;
  std::map<std::string_view, const NodeSpec*> by_name_;
  std::map<std::string, const NodeSpec*> by_host_;
  std::map<std::string_view, uint32_t> nodes_per_host_;
  std::map<std::string_view, uint32_t> nodes_per_address_;
};

}  // namespace bulkhead::control::inline server
