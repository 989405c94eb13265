#pragma once

#include <memory>
#include <string>
#include <vector>

#include "contain/node_tree.h"
#include "io/link.h"

namespace bulkhead {

// The agent's end of the small process that forks keepers. Once this is gone, that process exits
// with its last keeper.
class Spawner {
 public:
  Spawner(EventLoop& loop, const NodeTree& tree);

  // Starts it unless it is running.
  Result<> start();
  // Returns the socket to a new keeper, which holds `entry` from now on.
  Result<Fd> spawn(Fd entry);

 private:
  EventLoop& loop_;
  std::vector<std::string> command_;
  std::unique_ptr<Link> link_;
  pid_t pid_ = 0;
};

}  // namespace bulkhead
