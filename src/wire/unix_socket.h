#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "base/fd.h"

namespace bulkhead::inline wire {

// Who is at the other end, as the kernel says.
struct Peer {
  uint32_t uid = 0;
  uint32_t gid = 0;
  int32_t pid = 0;
};

// These take paths of any length, and return sockets that do not block.
// Listening replaces a socket file that is there: hold the daemon's lock first.
Result<Fd> listen_at(const std::string& path, unsigned mode);
Result<Fd> connect_to(const std::string& path);

Result<std::pair<Fd, Fd>> make_socket_pair();
Result<Peer> peer_of(int socket);

}  // namespace bulkhead::inline wire
