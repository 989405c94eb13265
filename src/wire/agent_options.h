// What `bulkhead agent` has worked out for the agent's program, and passes as its arguments.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "model/membership.h"
#include "wire/endpoint.h"

namespace bulkhead::inline wire {

struct AgentOptions {
  std::string state;
  std::string name;  // of its files: the node's, or a login host's own
  // The rest is for a cluster that spans hosts.
  std::vector<Endpoint> controllers;
  Membership membership;      // only what says how to trust a peer, and how long to wait for one
  bool claims_node = false;   // else the controller says which node the host is, if any
  bool is_companion = false;  // of a controller: it only relays, and gives way to another agent
  bool fetches_files = false;
  std::string conf_directory;  // of the host's own slurm.conf
};

// The program's path, and its arguments.
std::vector<std::string> agent_command(const AgentOptions& options);
Result<AgentOptions> parse_agent_arguments(const std::vector<std::string>& words);

}  // namespace bulkhead::inline wire
