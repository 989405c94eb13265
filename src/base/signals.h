#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/fd.h"

namespace bulkhead {

// "USR1", "SIGUSR1", "usr1" or "10".
std::optional<int> parse_signal(std::string_view text);

// Blocks the signals and returns a descriptor from which take_signal reads them without waiting.
Result<Fd> open_signal_queue(const std::vector<int>& signals);
std::optional<int> take_signal(int queue);

// Leaves no signal blocked, ignored or handled: for a child about to run someone else's program.
void reset_signals();

}  // namespace bulkhead
