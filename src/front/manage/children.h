// The programs that `bulkhead` starts.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"

namespace bulkhead::front::inline manage {

enum class ErrorOutput : uint8_t { kDropped, kShown };

// The standard output of a command that succeeds.
Result<std::string> output_of(const std::vector<std::string>& command,
                              ErrorOutput errors = ErrorOutput::kDropped);

// Returns the child's wait status, and reaps other children meanwhile. `signals` is a queue with
// SIGCHLD in it; its other signals go to the child, unless the terminal has sent them there too.
int wait_passing_signals(pid_t child, int signals);

// On cgroup v2, limits need a cgroup that holds none but our processes. Where only systemd can
// provide one, this runs the program again inside it, and does not return.
void move_to_delegated_scope(int argc, char** argv);

}  // namespace bulkhead::front::inline manage
