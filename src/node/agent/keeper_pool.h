// Where keepers come from: the small process that forks them or, while jobs come thick and fast,
// a keeper whose job has just ended.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "io/link.h"
#include "node/contain/node_tree.h"
#include "wire/tunnel_messages.h"

namespace bulkhead::node::inline agent {

// Once this is gone, idle keepers exit, and the spawner does with its last keeper.
class KeeperPool {
 public:
  KeeperPool(EventLoop& loop, const NodeTree& tree);

  // Starts the spawner unless it is running.
  Result<> start();
  // A keeper that waits for its KeeperStart.
  Result<std::unique_ptr<Link>> take();
  void put_back(std::unique_ptr<Link> keeper);
  // Has the spawner fork a tunnel's node end, which listens at this socket.
  Result<> start_node_end(const NodeEndStart& order, Fd listener);
  // Whether a keeper that starts now should stay for another job.
  bool is_in_demand() const { return recent_takes_.size() >= kTakesInDemand; }

 private:
  // Within a second. At a lower rate, a keeper would mostly wait for another job in vain.
  static constexpr size_t kTakesInDemand = 8;
  // About the time between two jobs at that rate.
  static constexpr std::chrono::milliseconds kIdleFor{100};

  struct Idle {
    std::unique_ptr<Link> link;
    Instant since;
  };

  void dismiss_idle();

  EventLoop& loop_;
  std::vector<std::string> command_;
  std::unique_ptr<Link> spawner_;
  pid_t spawner_pid_ = 0;
  std::deque<Idle> idle_;
  std::deque<Instant> recent_takes_;
  Timer dismissal_;
};

}  // namespace bulkhead::node::inline agent
