// bulkhead why
#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace bulkhead {

class Session;

// The lines that it prints, in which users' text is as they wrote it.
Result<std::vector<std::string>> explain_job(Session& session, const std::string& job);

// `state` is the cluster's state directory.
Result<int> run_why(const std::string& state, const std::string& job);

}  // namespace bulkhead
