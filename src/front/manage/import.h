#pragma once

#include <string>
#include <vector>

#include "front/manage/site.h"

namespace bulkhead {

// `bulkhead import`. A program of its own does it, so that this one starts without a database.
Result<int> run_import(const SiteOptions& options, const std::string& accounts,
                       const std::vector<std::string>& jobs);

}  // namespace bulkhead
