// A cluster on this machine: its state directory and the configuration that it runs by.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/load.h"
#include "wire/state_paths.h"

namespace bulkhead::front::inline manage {

inline constexpr const char* kSystemConf = "/etc/slurm/slurm.conf";

struct SiteOptions {
  std::string state;  // empty: the default
  std::string conf;   // empty: the one used last, or a description of this machine
  std::vector<std::string> waived;
  bool user_namespaces = false;
  bool is_for_agent = false;  // what may be waived is for the controller's host to say
};

struct Site {
  StatePaths paths;
  std::string conf;
  LoadedConfig config;
  std::vector<std::string> waived;

  bool spans_hosts() const { return !config.cluster.membership.controllers.empty(); }
  // The node whose agent relays for this host's commands.
  const std::string& local_node() const;
};

// --state, or without it the user's own directory.
inline std::string state_to_manage(const std::string& asked) {
  return asked.empty() ? own_state_directory() : asked;
}
// --state, or without it that of the cluster which the user's commands reach.
inline std::string state_to_ask(const std::string& asked) {
  return asked.empty() ? find_state_directory() : asked;
}

// Makes the directory if need be. An empty path is the default.
Result<StatePaths> prepare_state(const std::string& asked);
// What a daemon that is given none takes: the one used last, $SLURM_CONF, or for the system's
// cluster kSystemConf. Empty: a description of this machine.
std::string daemons_configuration(const StatePaths& paths);
// Makes the state directory if need be, and notes the configuration in it for the next start.
Result<Site> prepare_site(const SiteOptions& options);
// Names the keys that have no effect, on standard error.
void warn_of_unsupported_keys(const Site& site);

struct ClusterTotals {
  uint64_t cpus = 0;
  uint64_t memory_mb = 0;
  std::optional<std::string> default_partition;
};
ClusterTotals totals_of(const ClusterConfig& cluster);

}  // namespace bulkhead::front::inline manage
