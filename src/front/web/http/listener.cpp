#include "front/web/http/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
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
#include "base/signals.h"
#include "base/text.h"
#include "front/console/console.h"
#include "front/web/http/conversation.h"

namespace bulkhead {
namespace {

constexpr uint32_t kDefaultWebPort = 6820;  // slurmrestd's
constexpr std::chrono::milliseconds kPauseWithoutRoom(100);

void turn_on(const Fd& socket, int level, int option) {
  const int on = 1;
  setsockopt(socket.get(), level, option, &on, sizeof on);
}

// `ask` is getsockname or getpeername.
Result<Endpoint> end_of_socket(const Fd& socket, int (*ask)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (ask(socket.get(), address, &size) != 0 ||
      getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0)
    return fail_errno("cannot tell a socket's address");
  return Endpoint{host.data(), parse_number<uint32_t>(port.data()).value_or(0)};
}

// The library reads a Range header with std::regex, which goes deeper with each character.
void reserve_deep_stacks() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{16} << 20);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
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
  if (!socket || bind(socket.get(), chosen->ai_addr, chosen->ai_addrlen) != 0 ||
      listen(socket.get(), SOMAXCONN) != 0)
    return fail_errno("cannot listen on {}", to_string(wanted));
  BH_LET(Endpoint bound, end_of_socket(socket, getsockname));
  return WebPort{std::move(socket), std::move(bound)};
}

Result<> serve_connections(WebPort port, const TlsSettings& tls, WebSite& site, int signals) {
  const Fd stop(eventfd(0, EFD_CLOEXEC));
  const Fd ended(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!stop || !ended) return fail_errno("cannot make an event descriptor");
  site.stop = stop.get();
  reserve_deep_stacks();
  const auto attend = [&](WebVisitor* self) {
    try {
      WebTransport transport(*self, tls, site.stop);
      converse(transport, site);
    } catch (const std::exception& error) {
      print_error("a connection failed: {}", printable(error.what()));
    }
    self->is_done = true;
    eventfd_write(ended.get(), 1);
  };
  Seating seating;
  const auto admit = [&] {
    if (!seating.can_seat_another()) return;
    Fd socket(accept4(port.socket.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!socket) {
      if (errno != EAGAIN && errno != ECONNABORTED) std::this_thread::sleep_for(kPauseWithoutRoom);
      return;
    }
    turn_on(socket, IPPROTO_TCP, TCP_NODELAY);
    std::string address = end_of_socket(socket, getpeername).value_or(Endpoint()).address;
    WebVisitor& visitor = seating.seat(std::move(socket), std::move(address));
    try {
      visitor.thread = std::jthread(attend, &visitor);
    } catch (const std::exception& error) {
      visitor.is_done = true;
      seating.clear_away();
      print_error("cannot serve a connection: {}", error.what());
    }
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
      seating.clear_away();
    });
    // More connections wait in the kernel's queue.
    const bool has_room = seating.can_seat_another();
    if (has_room) set.add(port.socket.get(), POLLIN, admit);
    set.wait(has_room ? kNever : seating.next_chance());
  }
  port.socket.reset();
  eventfd_write(stop.get(), 1);
  return {};
}

}  // namespace bulkhead
