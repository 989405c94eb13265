// Moves the calling process into one of a user's jobs on this host.
#pragma once

#include <cstdint>
#include <string>

#include "base/environment.h"
#include "node/pam/options.h"

namespace bulkhead::node::inline pam {

struct Adoption {
  enum class Kind : uint8_t { kJoined, kNoJob, kAmbiguous, kNotJoined, kFailure };

  Kind kind = Kind::kNoJob;
  std::string detail;  // the job that was joined, or why none was
  Environment variables;
};

// `preferred` is the id of a job that this login has joined before, if any. It returns within the
// options' timeout.
Adoption adopt_login(const LoginOptions& options, uint32_t uid, const std::string& preferred);

}  // namespace bulkhead::node::inline pam
