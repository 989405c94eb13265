// What the server reads from the configuration's files.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "control/server/node_directory.h"
#include "control/server/submit_filter.h"
#include "wire/state_paths.h"

namespace bulkhead::control::inline server {

struct ConfigSource {
  std::string path;
  std::vector<std::string> waived;
};

// A reconfiguration replaces it, so workers hold on to the parts that they use.
struct ServerSettings {
  static Result<ServerSettings> read(const ConfigSource& source, const StatePaths& paths);

  const Membership& membership() const { return cluster->membership; }
  // Root, SlurmUser and the cluster's owner, who may use the controller's own rights.
  bool trusts(const Asked& asked) const;

  std::shared_ptr<const ClusterConfig> cluster;
  std::shared_ptr<const NodeDirectory> nodes;
  std::shared_ptr<SubmitFilter> filter;  // null: there is no job_submit.lua
  UserId admin = 0;                      // who manages the cluster, beside root
};

}  // namespace bulkhead::control::inline server
