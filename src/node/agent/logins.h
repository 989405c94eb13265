// Tells the PAM module which jobs a user has on this node, and puts it through to their keepers.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "io/link.h"
#include "node/agent/attempts.h"
#include "wire/state_paths.h"

namespace bulkhead::node::inline agent {

class Logins {
 public:
  Logins(EventLoop& loop, Attempts& attempts) : loop_(loop), attempts_(attempts) {}

  Result<> listen(const StatePaths& paths, const std::string& node);

 private:
  void accept(Fd socket);
  void serve(Link& module, Frame request);
  std::string attempts_of(UserId uid) const;

  EventLoop& loop_;
  Attempts& attempts_;
  std::map<Link*, std::unique_ptr<Link>> modules_;
  std::optional<Listener> listener_;
};

}  // namespace bulkhead::node::inline agent
