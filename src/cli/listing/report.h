// bulkhead report
#pragma once

#include <string>

#include "base/result.h"

namespace bulkhead {

// `state` is the cluster's state directory, or "" for the usual one.
Result<int> run_report(const std::string& state, const std::string& job, bool json);

}  // namespace bulkhead
