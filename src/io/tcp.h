// TCP sockets, on IPv4 and IPv6. None of them blocks.
#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "wire/endpoint.h"

namespace bulkhead::inline io {

struct SocketAddress {
  sockaddr_storage bytes{};
  socklen_t size = 0;
};

// Blocks, unless `numbers_only`: then a name is an error.
Result<std::vector<SocketAddress>> resolve_endpoint(const Endpoint& endpoint, bool numbers_only);

// On every address of this host. Port 0 lets the kernel choose.
Result<Fd> listen_on_port(uint32_t port);
// The same in two steps. In between, connections are refused and nobody else can have the port.
Result<Fd> reserve_port(uint32_t port);
Result<Fd> listen_on_reserved(Fd socket);
// The socket becomes writable when connect_outcome() is known.
Result<Fd> begin_connecting(const SocketAddress& address);
Result<> connect_outcome(int socket);
// Small frames leave at once, and the kernel notices a host that is gone within minutes.
void tune_connection(int socket);

// In numbers. Empty if the socket is not connected over TCP.
std::string peer_address_of(int socket);

}  // namespace bulkhead::inline io
