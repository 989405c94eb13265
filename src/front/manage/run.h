#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace bulkhead::front::inline manage {

// The status when the failure is not the command's, as with env and timeout.
inline constexpr int kRunFailure = 125;

struct RunOptions {
  std::vector<std::string> limits;  // as sbatch's options
  std::string report;
  std::string guard = "kill";
  bool no_user_namespace = false;
};

// `bulkhead run`: a keeper in the foreground. Returns the command's status.
Result<int> run_contained(const RunOptions& options, const std::vector<std::string>& command);

}  // namespace bulkhead::front::inline manage
