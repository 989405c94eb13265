// Lets the keepers that use one directory know of each other, so that only the last removes it.
#pragma once

#include <string>

#include "base/fd.h"

namespace bulkhead::node::inline contain {

// Until end_use() or the caller's death. No lock that a job can take conflicts with this.
void begin_use(const Fd& directory);
void end_use(const Fd& directory);
bool is_in_use(const std::string& path);

}  // namespace bulkhead::node::inline contain
