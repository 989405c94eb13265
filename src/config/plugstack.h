// plugstack.conf, which names a site's SPANK plugins.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/result.h"

namespace bulkhead::inline config {

struct Draft;

struct SpankPlugin {
  std::string place;  // file:line
  bool is_required = false;
  std::string path;
  std::vector<std::string> arguments;
};

struct Plugstack {
  std::vector<SpankPlugin> plugins;
  std::vector<std::string> files;
  std::vector<std::pair<std::string, std::string>> gaps;  // a place that cannot be read, and why
};

// With its includes. As in Slurm, the file need not exist.
Plugstack list_spank_plugins(const std::string& path);

// Lists each plugin among draft.keys, since none is loaded. A gap is listed too, and does not stop
// a cluster that has no use for the file.
Result<> read_plugstack(Draft& draft, const std::string& path);

}  // namespace bulkhead::inline config
