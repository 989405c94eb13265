// The connections that have a thread, and those that wait for one, by peer.
#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <thread>
#include <utility>

#include "front/web/http/connection.h"
#include "front/web/http/peer.h"

namespace bulkhead::front::inline web {

// The defaults leave half the places to others when one peer has its share and all event streams.
struct ConnectionLimits {
  size_t served = 512;
  size_t served_per_peer = 128;  // besides endless streams, of which a proxy carries everyone's
  size_t waiting = 1024;         // each costs only a descriptor
};

class ConnectionTable {
 public:
  // It runs in the connection's own thread, and sets `is_done` at the end.
  using Serve = std::function<void(WebConnection&)>;

  explicit ConnectionTable(Serve serve, ConnectionLimits limits = {})
      : serve_(std::move(serve)), limits_(limits) {}

  // If too many wait, the peer with the longest queue loses its oldest.
  void add(const WebPeer& peer, Fd socket);
  // Forgets those that are done, and gives out the places. Returns when it is to be called again.
  Instant advance();

 private:
  struct Served {
    explicit Served(Fd socket) : connection(std::move(socket)) {}
    WebConnection connection;
    std::jthread thread;  // last, so that it ends first
  };
  struct Peer {
    std::list<Served> served;  // both oldest first
    std::deque<Fd> waiting;

    bool make_room(size_t places_wanted);
  };

  bool start_one();
  void start(Peer& peer, const std::deque<Fd>::iterator& socket);

  Serve serve_;
  ConnectionLimits limits_;
  size_t waiting_ = 0;
  std::map<WebPeer, Peer> peers_;
};

}  // namespace bulkhead::front::inline web
