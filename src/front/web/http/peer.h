// Whom a connection counts against: its user if it comes from this host, and else its address.
#pragma once

#include <sys/types.h>

#include <string>
#include <variant>

#include "base/fd.h"

namespace bulkhead::front::inline web {

using WebPeer = std::variant<uid_t, std::string>;

class PeerFinder {
 public:
  PeerFinder();
  // If the kernel does not tell who owns the other end, all loopback addresses are one peer.
  WebPeer peer_of(const Fd& socket) const;

 private:
  Fd kernel_;
};

}  // namespace bulkhead::front::inline web
