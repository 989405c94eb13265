// Hands a cluster on this machine to systemd, so that it outlasts logouts and starts at boot.
#pragma once

#include <string>

#include "front/manage/site.h"

namespace bulkhead::front::inline manage {

// `bulkhead up --enable` and `bulkhead down --disable`. They return the exit status.
Result<int> run_enable(const SiteOptions& options);
Result<int> run_disable(const std::string& state);

}  // namespace bulkhead::front::inline manage
