// The processes that `bulkhead` starts.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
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

// Becomes one of Bulkhead's other programs, and returns only on failure.
Error become_own_program(std::string_view name, std::vector<std::string> arguments,
                         const std::vector<std::string>& more = {});

// `bulkhead run` is two processes, so that either can clear up if the other is killed outright. The
// one that the caller sees only stands in for the keeper.
struct KeeperFork {
  std::optional<int> wait_status;  // in the stand-in, once the keeper has ended
  pid_t stand_in = 0;
  pid_t callers_group = 0;  // if the keeper has left it
};

// Returns in both. The keeper gets SIGCHLD if the stand-in dies. It has no other child, though a
// shell may have given the stand-in some, as for "> >(tee log)".
Result<KeeperFork> fork_keeper();

}  // namespace bulkhead::front::inline manage
