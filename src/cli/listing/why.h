// bulkhead why
#pragma once

#include <string>

#include "base/result.h"

namespace bulkhead {

struct JobRow;

// `state` is the cluster's state directory, or "" for the usual one.
Result<int> run_why(const std::string& state, const std::string& job);

// A sentence or two about a job that has ended, which begin with its id.
std::string explain_ending(const JobRow& row);

}  // namespace bulkhead
