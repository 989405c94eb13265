// The layout of a state directory, where a cluster's processes on one host find each other.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace bulkhead::inline wire {

inline constexpr const char* kStateVariable = "BULKHEAD_STATE";
inline constexpr const char* kSystemState = "/var/lib/bulkhead";

// Where this user's own cluster keeps its state: $BULKHEAD_STATE, or the default for the user.
std::string own_state_directory();
// The cluster that commands talk to: the user's own if there is one, else root's.
std::string find_state_directory();

struct StatePaths {
  std::string root;

  std::string file(std::string_view name) const;
  std::string node_file(std::string_view node, std::string_view name) const;

  std::string database() const { return file("store/bulkhead.db"); }
  std::string controller_socket() const { return file("controller.sock"); }
  std::string controller_pid() const { return file("controller.pid"); }
  std::string agent_pid(std::string_view node) const;
  // A link to the socket of the agent that relays for this host's commands.
  std::string client_socket() const { return file("agent.sock"); }
  // Its name; empty if there is no link.
  std::string relaying_agent() const;
  Result<> choose_relaying_agent(std::string_view node) const;
  std::string agent_socket(std::string_view node) const { return node_file(node, "agent.sock"); }
  std::string keeper_socket(std::string_view node) const { return node_file(node, "keepers.sock"); }
  std::string spool(std::string_view node) const { return node_file(node, "spool"); }
  std::string ledger(std::string_view node) const { return node_file(node, "ledger.json"); }
  // Present while the cluster is meant to be down, so that commands do not wait for it.
  std::string stopped_marker() const { return file("stopped"); }
  // Present if all nodes run here, whatever hosts the configuration names.
  std::string one_machine_marker() const { return file("one-machine"); }
  // The process id of the last agent that a controller has started beside itself.
  std::string companion_pid() const { return file("companion.pid"); }
  // Its first line names the configuration used last, and the others the waived keys.
  std::string config_source() const { return file("config-source"); }
  std::string last_configuration() const;
  std::string fetched_conf() const { return file("fetched/slurm.conf"); }
};

}  // namespace bulkhead::inline wire
