// Joins the connections of other hosts' agents to the relays on this node. A relay is found by the
// name of its socket, so an agent needs to remember nothing.
#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>

#include "node/agent/keeper_pool.h"
#include "tunnel/forwarding/forwarder.h"
#include "wire/state_paths.h"

namespace bulkhead {

class Relays {
 public:
  Relays(EventLoop& loop, StatePaths paths, std::string node)
      : loop_(loop), paths_(std::move(paths)), node_(std::move(node)) {}

  // Also tells this host's commands whether there are other hosts.
  Result<> start(bool reaches_other_hosts);
  // Until this, only relays that are running can be reached. Null: no more new ones.
  void configure(KeeperPool* spawner, const NodeLife& life);
  // The peer is a member of the cluster, and so is believed about its user.
  void accept(std::unique_ptr<Link> agent);

 private:
  struct Guest {
    Guest(EventLoop& loop, std::unique_ptr<Link> link) : agent(std::move(link)), deadline(loop) {}
    std::unique_ptr<Link> agent;
    std::unique_ptr<Link> relay;
    Timer deadline;
    std::optional<Passage> passage;
  };

  void greet(std::list<Guest>::iterator guest, const Frame& frame);
  Decision<Fd> reach_relay(const TunnelFor& tunnel, const std::string& address);
  Result<Fd> start_relay(const TunnelFor& tunnel, const std::string& path,
                         const std::string& address);
  std::string directory() const { return paths_.node_file(node_, "relays"); }

  EventLoop& loop_;
  StatePaths paths_;
  std::string node_;
  KeeperPool* spawner_ = nullptr;
  uint32_t patience_seconds_ = 0;
  std::list<Guest> guests_;
};

}  // namespace bulkhead
