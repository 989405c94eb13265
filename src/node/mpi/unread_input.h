// Tells whether a process has left something unread on a TCP connection.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <set>
#include <string_view>

namespace bulkhead::node::inline mpi {

using SocketInodes = std::set<uint64_t>;

// The open connections with unread input, from a text such as /proc/net/tcp.
SocketInodes parse_unread_sockets(std::string_view table);
// Those of this network namespace.
SocketInodes find_unread_sockets();
bool holds_any(pid_t pid, const SocketInodes& sockets);

}  // namespace bulkhead::node::inline mpi
