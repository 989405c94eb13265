// A daemon holds a lock on its pid file, so a stale file never names a stranger's process.
#pragma once

#include <csignal>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.h"

namespace bulkhead::inline base {

// A starting daemon writes kReadyWord, or its error, to the descriptor that this variable names.
inline constexpr const char* kReadyFdVariable = "BULKHEAD_READY_FD";
inline constexpr std::string_view kReadyWord = "ready";
// SIGTERM stops an agent and leaves its jobs running. This signal ends them first.
inline constexpr int kEndJobsSignal = SIGUSR1;

// Fails if another process holds the file. The lock lasts until the descriptor is closed.
Result<Fd> claim_pid_file(const std::string& path);
// The holder's process id: 0 if it is in another PID namespace, nothing if there is no holder.
std::optional<int> pid_file_holder(const std::string& path);

}  // namespace bulkhead::inline base
