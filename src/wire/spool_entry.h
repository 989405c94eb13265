// One attempt's file in a node's spool. It is made exclusively, and locked for as long as its
// keeper lives, so an attempt starts at most once and its fate can be read after any crash:
//   locked              the keeper is alive
//   no footprint        nothing was started
//   no exit record      the keeper was lost, and only the steps that it had noted ran to their end
// Nothing is synced: after a reboot the controller does not rely on the spool.
#pragma once

#include <optional>
#include <string>

#include "base/fd.h"
#include "wire/keeper_messages.h"

namespace bulkhead::inline wire {

struct SpoolEntry {
  bool locked = false;
  std::optional<Footprint> footprint;
  std::optional<AttemptEnded> exit_record;
  std::vector<StepEnded> ended_steps;
  bool had_logins = false;
};

// "12.0": also the name of the attempt's cgroup.
std::string attempt_name(AttemptId attempt);
std::optional<AttemptId> parse_attempt_name(std::string_view name);

// The lock goes with the descriptor, also through a socket.
Result<Fd> create_spool_entry(const std::string& path);
SpoolEntry read_spool_entry(const std::string& path);

}  // namespace bulkhead::inline wire
