#pragma once

#include <string>

#include "config/draft.h"

namespace bulkhead {

// Lists each SPANK plugin among draft.keys, since none is loaded. As in Slurm, the file need not
// exist. What cannot be read is listed too, and does not stop a cluster that has no use for it.
Result<> read_plugstack(Draft& draft, const std::string& path);

}  // namespace bulkhead
