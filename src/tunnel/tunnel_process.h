// A child of the command that holds its ends of all tunnels. It goes on while the command is
// stopped or blocked, and tells the nodes when the command has died.
#pragma once

#include <sys/types.h>

#include <memory>
#include <vector>

#include "tunnel/command_end.h"

namespace bulkhead::tunnel {

class TunnelProcess {
 public:
  static Result<std::unique_ptr<TunnelProcess>> start(const StatePaths& paths, AttemptId attempt,
                                                      std::vector<RemoteCall> calls,
                                                      std::chrono::seconds patience);
  TunnelProcess(pid_t pid, Fd socket) : pid_(pid), connection_(std::move(socket)) {}
  // Closes the tunnels that are still open, which ends their steps.
  ~TunnelProcess();

  int fd() const { return connection_.fd(); }
  void tell(const TunnelProcessMessage& message);
  // When fd() is readable.
  std::vector<TunnelProcessMessage> hear();
  // Every tunnel has delivered all that it had, or has been reported lost.
  bool has_ended() const { return pid_ == 0; }

 private:
  pid_t pid_;
  Channel connection_;
};

}  // namespace bulkhead::tunnel
