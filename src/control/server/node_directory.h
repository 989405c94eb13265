// What one configuration tells the agents: which node a host is, and where the others are.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "model/cluster.h"
#include "wire/node_messages.h"

namespace bulkhead::control::inline server {

// For hosts that have no configuration of their own.
struct FetchedFiles {
  std::vector<FetchedFile> configuration;
  std::vector<FetchedFile> programs;
};

class NodeDirectory {
 public:
  NodeDirectory(std::shared_ptr<const ClusterConfig> cluster, FetchedFiles files);

  bool spans_hosts() const { return !cluster_->membership.controllers.empty(); }
  const NodeSpec* find(const std::string& node) const;
  // The first, if the host has several.
  const NodeSpec* node_on(const std::string& host, std::string_view peer_address) const;

  // `node` is null for a login host. `peer_address` is where its agent has connected from.
  Welcome welcome(const NodeSpec* node, const std::string& peer_address) const;
  Directions directions(const NodeSpec* node, bool with_files) const;
  Endpoint endpoint_of(const NodeSpec& node, const std::string& peer_address) const;

 private:
  std::shared_ptr<const ClusterConfig> cluster_;
  FetchedFiles files_;
  std::map<std::string_view, const NodeSpec*> by_name_;
  std::map<std::string, const NodeSpec*> by_host_;
  std::map<std::string_view, uint32_t> nodes_per_host_;
  std::map<std::string_view, uint32_t> nodes_per_address_;
};

}  // namespace bulkhead::control::inline server
