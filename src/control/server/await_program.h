// For a thread that has started one of the site's programs in a process group of its own.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <string>

#include "base/clock.h"
#include "base/result.h"

namespace bulkhead::control::inline server {

struct ProgramPatience {
  Instant give_up = SteadyClock::now() + std::chrono::seconds(60);
  bool spares_group = true;  // if it ends by itself: a mail program may go on in the background
};

// Fails unless it ends well. The group is killed at `give_up`, or once `is_stopping` is set.
Result<> await_program(pid_t pid, const std::string& program, const std::atomic<bool>& is_stopping,
                       ProgramPatience patience = {});

}  // namespace bulkhead::control::inline server
