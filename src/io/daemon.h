// What the controller and the agent both do to start and to stop.
#pragma once

#include <string>

#include "base/fd.h"

namespace bulkhead {

// Call first, before any thread starts. Returns the queue of SIGHUP and the signals that stop a
// daemon.
Result<Fd> prepare_daemon(const std::string& name);

// Tells `bulkhead up`, if it started this daemon, that it is ready or why it is not.
void announce_ready();
// Logs the error too. Returns the exit status.
int announce_failure(const Error& error);

}  // namespace bulkhead
