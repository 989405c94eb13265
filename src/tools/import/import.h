// `bulkhead import`: a Slurm site's accounts and history, into a store that no controller serves.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace bulkhead::tools::inline importer {

struct ImportRequest {
  std::string state;
  std::string conf;
  std::string accounts;  // from sacctmgr dump; empty: none
  std::vector<std::string> jobs;
};

// Writes nothing until all of the input has been checked. Returns what to tell the user.
Result<std::string> import_site(const ImportRequest& request);

}  // namespace bulkhead::tools::inline importer
