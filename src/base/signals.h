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
// `from_terminal` tells Ctrl-C and its like from a signal that a process sent.
std::optional<int> take_signal(int queue, bool* from_terminal = nullptr);

// What a shell reports for a status from wait(): the exit code, or 128 plus the signal.
int shell_status_of(int wait_status);

void block_signals(const std::vector<int>& signals);
void unblock_signals();
// Leaves no signal blocked, ignored or handled: for a child about to run someone else's program.
void reset_signals();

}  // namespace bulkhead
