// Reads slurm.conf, and the files beside it. Contacts no host.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "config/lines.h"
#include "model/cluster.h"

namespace bulkhead::inline config {

enum class KeySupport { kHonoured, kNotNeeded, kUnsupported };

// A key as a file uses it. Repeats with the same verdict are listed once, at the first place.
struct KeyUse {
  std::string key;
  std::string place;  // file:line
  KeySupport support = KeySupport::kHonoured;
  std::string reason;
  bool restricts_access = false;  // unsupported, and ignoring it would allow what the site forbids
};

struct LoadedConfig {
  ClusterConfig cluster;
  std::vector<KeyUse> keys;
  std::vector<ConfigCopy> copies;  // for hosts that fetch their configuration
  bool is_blank = false;           // the first file sets nothing, and no other describes a node
};

// A row of the key table. Where a key is honoured, some of its values may still be unsupported.
struct KeyDescription {
  std::string_view section;  // a file, or the key that opens the line
  std::string_view name;
  KeySupport support = KeySupport::kHonoured;
  std::string_view reason;
};

// Every key, by section and name.
std::vector<KeyDescription> describe_keys();

Result<LoadedConfig> load_config(const std::string& path);
// Fails if there is no node, or if a key that restricts access is unsupported and not waived.
Result<> check_startable(const LoadedConfig& config, const std::vector<std::string>& waived);

}  // namespace bulkhead::inline config
