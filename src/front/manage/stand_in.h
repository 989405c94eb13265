// `bulkhead run` is two processes, so that either can clear up if the other is killed outright. The
// one that the caller sees only stands in for the keeper.
#pragma once

#include <sys/types.h>

#include <optional>

#include "base/result.h"

namespace bulkhead::front::inline manage {

struct KeeperFork {
  std::optional<int> wait_status;  // in the stand-in, once the keeper has ended
  pid_t stand_in = 0;
  pid_t callers_group = 0;  // if the keeper has left it
};

// Returns in both. The keeper gets SIGCHLD if the stand-in dies. It has no other child, though a
// shell may have given the stand-in some, as for "> >(tee log)".
Result<KeeperFork> fork_keeper();

}  // namespace bulkhead::front::inline manage
