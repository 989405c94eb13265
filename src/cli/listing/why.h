// bulkhead why
#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace bulkhead {

class Session;
struct JobRow;

// The lines that it prints, in which users' text is as they wrote it.
Result<std::vector<std::string>> explain_job(Session& session, const std::string& job);

// `state` is the cluster's state directory.
Result<int> run_why(const std::string& state, const std::string& job);

// A sentence or two about a job that has ended, which begin with its id.
std::string explain_ending(const JobRow& row);

}  // namespace bulkhead
