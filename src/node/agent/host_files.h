// An agent's files in the state directory of a host that belongs to a larger cluster.
#pragma once

#include <string>
#include <vector>

#include "base/fd.h"
#include "wire/agent_options.h"
#include "wire/node_messages.h"
#include "wire/state_paths.h"

namespace bulkhead::node::inline agent {

// The lock lasts as long as the descriptor. A controller's companion gives way to any other agent.
Result<Fd> claim_agent_name(const AgentOptions& options);
// Whether an agent runs here that is neither this one nor a companion.
bool has_fellow_agent(const StatePaths& paths, const std::string& name);
// Points the host's commands at this agent, unless they have one.
Result<> offer_to_relay(const StatePaths& paths, const std::string& name);
// For an agent that goes on under another name.
void give_up_agent_name(const StatePaths& paths, const std::string& name);

// Each replaces what was fetched before.
Result<> keep_fetched_files(const StatePaths& paths, const std::vector<FetchedFile>& files);
Result<> keep_fetched_programs(const StatePaths& paths, const std::vector<FetchedFile>& programs);
// Makes the relative paths of the site's programs this host's.
void find_site_programs(const AgentOptions& options, Welcome& site);
// Why the node must take no job, if it lacks copies that the last call has pointed to. Else empty.
std::string fault_of_fetched_programs(const AgentOptions& options, const Welcome& site);

}  // namespace bulkhead::node::inline agent
