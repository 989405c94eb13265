// For a thread that has started one of the site's programs in a process group of its own.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <string>

#include "base/result.h"

namespace bulkhead::control::inline server {

// Fails unless it ends well. The group is killed after a minute, or once `is_stopping` is set.
Result<> await_program(pid_t pid, const std::string& program, const std::atomic<bool>& is_stopping);

}  // namespace bulkhead::control::inline server
