// bulkhead why
#pragma once

#include <string>
#include <vector>

#include "api/session/session.h"
#include "base/result.h"

namespace bulkhead {

// The lines that it prints, in which users' text is as they wrote it.
Result<std::vector<std::string>> explain_job(Session& session, const std::string& job);

}  // namespace bulkhead
