#pragma once

#include <string>

#include "config/draft.h"

namespace bulkhead::inline config {

// Into draft.cluster.devices. The files that it names are on the nodes, so none is looked for.
Result<> read_gres_conf(Draft& draft, const std::string& path);

}  // namespace bulkhead::inline config
