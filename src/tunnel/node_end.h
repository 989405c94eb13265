// The node's end of one tunnel; see tunnel_messages.h. The spawner forks it, so it outlives the
// agent. It asks the agent for the keeper as a command on this host would, and as the same user.
#pragma once

#include "base/fd.h"
#include "wire/tunnel_messages.h"

namespace bulkhead::tunnel {

// The agent connects to `listener` for each new connection. The spawner removes its name.
[[noreturn]] void run_node_end(const NodeEndStart& start, Fd listener);

}  // namespace bulkhead::tunnel
