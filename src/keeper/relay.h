// The node's end of one tunnel; see tunnel_messages.h. The spawner forks it, so it outlives the
// agent. It asks the agent for the keeper as a command on this host would, and as the same user.
#pragma once

#include <string_view>

#include "base/fd.h"

namespace bulkhead {

// `start` is an encoded RelayStart. The agent connects to `listener` for each new connection.
[[noreturn]] void run_relay(std::string_view start, Fd listener);

}  // namespace bulkhead
