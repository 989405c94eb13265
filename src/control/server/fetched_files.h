// What the controller gives to hosts that have no configuration of their own.
#pragma once

#include <string>
#include <vector>

#include "config/load.h"
#include "wire/node_messages.h"

namespace bulkhead::control::inline server {

struct FetchedFiles {
  std::vector<FetchedFile> configuration;
  std::vector<FetchedFile> programs;
};

// `directory` is that of slurm.conf.
FetchedFiles copy_for_agents(const LoadedConfig& config, const std::string& directory);

}  // namespace bulkhead::control::inline server
