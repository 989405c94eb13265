// What the controller and the agent both do to start and to stop.
#pragma once

#include <cstdint>
#include <string>

#include "base/fd.h"

namespace bulkhead::inline io {

// Call first, before any thread starts. Returns the queue of the signals that a daemon obeys.
Result<Fd> prepare_daemon(const std::string& name);

enum class DaemonOrder : uint8_t { kNone, kReconfigure, kEndJobs, kStop };
// Takes one signal from that queue. SIGUSR2 and SIGHUP reopen the log, as in Slurm's daemons.
DaemonOrder take_daemon_order(int queue);

// Tells `bulkhead up`, if it started this daemon, that it is ready or why it is not.
void announce_ready();
// Logs the error too. Returns the exit status.
int announce_failure(const Error& error);

}  // namespace bulkhead::inline io
