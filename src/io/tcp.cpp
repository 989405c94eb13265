#include "io/tcp.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <cstring>

namespace bulkhead::inline io {
namespace {

constexpr int kSocketKind = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;
// Short, so that none waits in it until it gives up. Those who find it full cost nothing, and
// retry.
constexpr int kBacklog = 1024;
constexpr int kSecondsBeforeProbes = 120;
constexpr int kSecondsBetweenProbes = 20;

void set_option(int socket, int level, int name, int value) {
  setsockopt(socket, level, name, &value, sizeof value);
}

template <class Address>
Result<Fd> bind_to(int family, const Address& address, uint32_t port) {
  Fd socket(::socket(family, kSocketKind, 0));
  if (socket) {
    set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);
    if (family == AF_INET6) set_option(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
  }
  if (!socket ||
      bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return fail_errno("cannot listen on TCP port {}", port);
  }
  set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 0);
  return socket;
}

}  // namespace

Result<std::vector<SocketAddress>> resolve_endpoint(const Endpoint& endpoint, bool numbers_only) {
  const addrinfo wanted{.ai_flags = AI_NUMERICSERV | (numbers_only ? AI_NUMERICHOST : 0),
                        .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int code =
      getaddrinfo(endpoint.address.c_str(), std::to_string(endpoint.port).c_str(), &wanted, &found);
  if (code != 0) return fail("cannot find its address: {}", gai_strerror(code));
  std::vector<SocketAddress> addresses;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    SocketAddress& address = addresses.emplace_back();
    address.size = each->ai_addrlen;
    std::memcpy(&address.bytes, each->ai_addr, address.size);
  }
  freeaddrinfo(found);
  return addresses;
}

Result<Fd> listen_on_port(uint32_t port) { return reserve_port(port).and_then(listen_on_reserved); }

Result<Fd> listen_on_reserved(Fd socket) {
  set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  if (listen(socket.get(), kBacklog) != 0) return fail_errno("cannot listen on TCP");
  return socket;
}

Result<Fd> reserve_port(uint32_t port) {
  Result<Fd> both =
      bind_to(AF_INET6, sockaddr_in6{.sin6_family = AF_INET6, .sin6_port = htons(port)}, port);
  if (both || both.error().system_code == EADDRINUSE) return both;
  return bind_to(AF_INET, sockaddr_in{.sin_family = AF_INET, .sin_port = htons(port)}, port);
}

Result<Fd> begin_connecting(const SocketAddress& address) {
  Fd socket(::socket(address.bytes.ss_family, kSocketKind, 0));
  const auto* target = reinterpret_cast<const sockaddr*>(&address.bytes);
  if (!socket || (connect(socket.get(), target, address.size) != 0 && errno != EINPROGRESS)) {
    return fail_errno("cannot connect");
  }
  return socket;
}

Result<> connect_outcome(int socket) {
  int code = 0;
  socklen_t size = sizeof code;
  getsockopt(socket, SOL_SOCKET, SO_ERROR, &code, &size);
  if (code != 0) return system_failure(code, "cannot connect");
  return {};
}

void tune_connection(int socket) {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, kSecondsBeforeProbes);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, kSecondsBetweenProbes);
}

std::string peer_address_of(int socket) {
  sockaddr_storage bytes{};
  socklen_t size = sizeof bytes;
  auto* address = reinterpret_cast<sockaddr*>(&bytes);
  char text[NI_MAXHOST];
  if (getpeername(socket, address, &size) != 0 || bytes.ss_family == AF_UNIX ||
      getnameinfo(address, size, text, sizeof text, nullptr, 0, NI_NUMERICHOST) != 0) {
    return "";
  }
  constexpr std::string_view kMapped = "::ffff:";
  const std::string_view numbers = text;
  const bool is_mapped = numbers.starts_with(kMapped) && numbers.find('.') != numbers.npos;
  return std::string(numbers.substr(is_mapped ? kMapped.size() : 0));
}

}  // namespace bulkhead::inline io
