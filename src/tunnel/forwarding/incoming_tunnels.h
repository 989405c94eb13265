// Joins the connections of other hosts' agents to the node ends on this node. A node end is found
// by the name of its socket, so an agent needs to remember nothing.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "model/node_life.h"
#include "tunnel/forwarding/forwarder.h"
#include "wire/state_paths.h"

namespace bulkhead::tunnel::inline forwarding {

class IncomingTunnels {
 public:
  // Has a node end forked, which listens at this socket.
  using Spawn = std::function<Result<>(const NodeEndStart& start, Fd listener)>;

  IncomingTunnels(EventLoop& loop, StatePaths paths, std::string node)
      : loop_(loop), paths_(std::move(paths)), node_(std::move(node)) {}

  // Also tells this host's commands whether there are other hosts.
  Result<> start(bool reaches_other_hosts);
  // Until this, only node ends that are running can be reached. Null: no more new ones.
  void configure(Spawn spawn, const NodeLife& life);
  // The peer is a member of the cluster, and so is believed about its user.
  void accept(std::unique_ptr<Link> agent);

 private:
  struct Guest {
    Guest(EventLoop& loop, std::unique_ptr<Link> link) : agent(std::move(link)), deadline(loop) {}
    std::unique_ptr<Link> agent;
    std::unique_ptr<Link> node_end;
    Timer deadline;
    std::optional<Forwarder> forwarder;
  };

  void greet(std::list<Guest>::iterator guest, const Frame& frame);
  Decision<Fd> reach_node_end(const TunnelFor& tunnel, const std::string& address);
  Result<Fd> start_node_end(const TunnelFor& tunnel, const std::string& path,
                            const std::string& address);
  std::string directory() const { return paths_.node_file(node_, "relays"); }

  EventLoop& loop_;
  StatePaths paths_;
  std::string node_;
  Spawn spawn_;
  uint32_t patience_seconds_ = 0;
  std::list<Guest> guests_;
};

}  // namespace bulkhead::tunnel::inline forwarding
