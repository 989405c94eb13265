#include "front/web/http/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <exception>
#include <memory>
#include <optional>
#include <thread>

#include "base/log_file.h"
#include "base/poll_set.h"
#include "base/rlimits.h"
#include "base/signals.h"
#include "base/text.h"
#include "front/console/console.h"
#include "front/web/http/connection_table.h"
#include "front/web/http/conversation.h"

namespace bulkhead::front::inline web {
namespace {

constexpr uint32_t kDefaultWebPort = 6820;  // slurmrestd's
constexpr std::chrono::milliseconds kPauseWithoutRoom(100);

void turn_on(const Fd& socket, int level, int option) {
  const int on = 1;
  setsockopt(socket.get(), level, option, &on, sizeof on);
}

Result<Endpoint> bound_endpoint(const Fd& socket) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (getsockname(socket.get(), address, &size) != 0 ||
      getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0)
    return fail_errno("cannot tell a socket's address");
  return Endpoint{host.data(), parse_number<uint32_t>(port.data()).value_or(0)};
}

}  // namespace

Result<WebPort> open_web_port(std::string_view where) {
  const bool is_any_port = where.ends_with(":0") && !where.ends_with("::0");
  if (is_any_port) where.remove_suffix(2);
  BH_LET(Endpoint wanted, parse_endpoint(where, kDefaultWebPort));
  if (is_any_port) wanted.port = 0;
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const std::string port = std::to_string(wanted.port);
  if (const int code = getaddrinfo(wanted.address.c_str(), port.c_str(), &hints, &first); code != 0)
    return fail("cannot listen on {}: {}", to_string(wanted), gai_strerror(code));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  // Of a name's addresses, more clients can reach the IPv4 one.
  const addrinfo* chosen = first;
  while (chosen != nullptr && chosen->ai_family != AF_INET) chosen = chosen->ai_next;
  if (chosen == nullptr) chosen = first;
  Fd socket(::socket(chosen->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (socket) turn_on(socket, SOL_SOCKET, SO_REUSEADDR);
  if (socket) turn_on(socket, IPPROTO_TCP, TCP_NODELAY);  // connections inherit it
  if (!socket || bind(socket.get(), chosen->ai_addr, chosen->ai_addrlen) != 0 ||
      listen(socket.get(), SOMAXCONN) != 0)
    return fail_errno("cannot listen on {}", to_string(wanted));
  BH_LET(Endpoint bound, bound_endpoint(socket));
  return WebPort{std::move(socket), std::move(bound)};
}

Result<> serve_connections(WebPort port, const TlsSettings& tls, WebSite& site, int signals) {
  const Fd stop(eventfd(0, EFD_CLOEXEC));
  const Fd ended(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!stop || !ended) return fail_errno("cannot make an event descriptor");
  site.stop = stop.get();
  allow_many_descriptors();
  ConnectionTable connections([&](WebConnection& connection) {
    try {
      WebTransport transport(connection, tls, site.stop);
      converse(transport, site);
    } catch (const std::exception& error) {
      print_error("a connection failed: {}", printable(error.what()));
    }
    connection.is_done = true;
    eventfd_write(ended.get(), 1);
  });
  const PeerFinder peers;
  // None is left in the kernel's queue, where it would hold up other peers'.
  const auto admit = [&] {
    Fd socket(accept4(port.socket.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!socket) {
      if (errno != EAGAIN && errno != ECONNABORTED) std::this_thread::sleep_for(kPauseWithoutRoom);
      return;
    }
    const WebPeer peer = peers.peer_of(socket);
    connections.add(peer, std::move(socket));
  };
  for (bool is_stopping = false; !is_stopping;) {
    PollSet set;
    set.add(signals, POLLIN, [&] {
      const std::optional<int> number = take_signal(signals);
      is_stopping = number && number != SIGHUP && number != SIGUSR2;
      if (!is_stopping) reopen_log_file();
    });
    set.add(ended.get(), POLLIN, [&] {
      eventfd_t count = 0;
      eventfd_read(ended.get(), &count);
    });
    set.add(port.socket.get(), POLLIN, admit);
    set.wait(connections.advance());
  }
  port.socket.reset();
  eventfd_write(stop.get(), 1);
  return {};
}

}  // namespace bulkhead::front::inline web
