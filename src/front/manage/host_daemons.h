// `bulkhead controller`, `bulkhead agent` and `bulkhead keygen`: one host's part of a cluster.
#pragma once

#include <string>
#include <vector>

#include "front/manage/site.h"

namespace bulkhead::front::inline manage {

struct AgentChoices {
  std::string node;                      // empty: the one that this host is, if any
  std::vector<std::string> controllers;  // HOST[:PORT], in place of the configuration's
  // Each in place of the configuration's, if set.
  std::string key_file;
  std::string slurm_user;
  std::string munge_socket;
};

// These become the daemon, and return only on failure.
Result<int> run_controller(SiteOptions options);
Result<int> run_agent(SiteOptions options, AgentChoices choices);

// An empty `file` is the one that the configuration names.
Result<int> run_keygen(const std::string& conf, std::string file);

}  // namespace bulkhead::front::inline manage
