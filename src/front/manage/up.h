#pragma once

#include <string>
#include <vector>

#include "front/manage/site.h"

namespace bulkhead::front::inline manage {

// These return the exit status.
Result<int> run_up(const SiteOptions& options);
// Runs the command against a cluster that lasts as long as it does.
Result<int> run_up_for(SiteOptions options, const std::vector<std::string>& command);
Result<int> run_down(const std::string& state, bool keep_jobs);

}  // namespace bulkhead::front::inline manage
