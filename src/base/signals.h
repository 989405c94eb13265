#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/fd.h"

namespace bulkhead::inline base {

// "USR1", "SIGUSR1", "usr1" or "10".
std::optional<int> parse_signal(std::string_view text);

// For a process that stands in for its child: SIGCHLD, and all that would end it and can be caught.
std::vector<int> signals_of_a_parent();
// A signal that the caller's parent chose to ignore, as nohup does, must not be acted on.
std::vector<int> without_ignored(std::vector<int> signals);

// Blocks the signals and returns a descriptor from which take_signal reads them without waiting.
Result<Fd> open_signal_queue(const std::vector<int>& signals);
struct SignalOrigin {
  bool is_terminal = false;  // which has sent it to the whole process group
  std::optional<int> value;  // given to sigqueue()
};
std::optional<int> take_signal(int queue, SignalOrigin* origin = nullptr);

// What a shell reports for a status from wait(): the exit code, or 128 plus the signal.
int shell_status_of(int wait_status);

void block_signals(const std::vector<int>& signals);
void unblock_signals();
// Leaves no signal blocked, ignored or handled: for a child about to run someone else's program.
void reset_signals();

}  // namespace bulkhead::inline base
