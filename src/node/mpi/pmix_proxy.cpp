#include "node/mpi/pmix_proxy.h"

#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

namespace bulkhead::node::inline mpi {
namespace {

constexpr size_t kCaller = 0;
constexpr size_t kServer = 1;
constexpr size_t kProxyBlock = 65536;
constexpr size_t kLongestGreeting = 4096;
constexpr size_t kMostEarlyCalls = 4096;  // no node has more ranks
constexpr size_t kSpareCalls = 64;

void send_at_once(const Fd& socket) {
  const int on = 1;
  setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

}  // namespace

Result<Fd> listen_on_loopback(uint16_t& port) {
  Fd listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* name = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (!listener || bind(listener.get(), name, size) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0 || getsockname(listener.get(), name, &size) != 0) {
    return fail_errno("cannot listen on 127.0.0.1 for PMIx");
  }
  port = ntohs(address.sin_port);
  return listener;
}

PmixProxy::PmixProxy(Fd listener, std::string password, size_t ranks, ServerFinder find_server)
    : listener_(std::move(listener)),
      password_(std::move(password)),
      ranks_(ranks),
      find_server_(std::move(find_server)) {}

void PmixProxy::watch(PollSet& set) {
  // Closing a call would lose what its other end has yet to get.
  calls_.remove_if([](const Call& call) {
    const auto owes = [](const End& end) { return end.socket && !end.unsent.empty(); };
    return call.is_over && std::ranges::none_of(call.ends, owes);
  });
  for (Call& call : calls_) {
    for (const size_t side : {kCaller, kServer}) {
      const bool reads = !call.is_over && (!call.is_through || call.ends[1 - side].unsent.empty());
      const bool writes = !call.ends[side].unsent.empty();
      if (!reads && !writes) continue;
      set.add(call.ends[side].socket.get(), (reads ? POLLIN : 0) | (writes ? POLLOUT : 0),
              [this, &call, side] { move_bytes(call, side); });
    }
  }
  set.add(listener_.get(), POLLIN, [this] { accept_calls(); });
}

void PmixProxy::accept_calls() {
  const auto is_stranger = [](const Call& call) { return !call.is_through && !call.is_over; };
  Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!socket) {
    if (errno == EMFILE || errno == ENFILE) health_ = fail_errno("cannot take a rank's call");
    return;
  }
  if (static_cast<size_t>(std::ranges::count_if(calls_, is_stranger)) >=
      std::min(ranks_, kMostEarlyCalls) + kSpareCalls)
    std::ranges::find_if(calls_, is_stranger)->is_over = true;
  send_at_once(socket);
  calls_.emplace_back().ends[kCaller].socket = std::move(socket);
}

void PmixProxy::move_bytes(Call& call, size_t side) {
  End& near = call.ends[side];
  End& far = call.ends[1 - side];
  if (!call.is_over && (!call.is_through || far.unsent.empty())) {
    char block[kProxyBlock];
    const ssize_t count = recv(near.socket.get(), block,
                               call.is_through ? kProxyBlock : kLongestGreeting, MSG_DONTWAIT);
    call.is_over = count == 0 || (count < 0 && errno != EAGAIN);
    if (count > 0) far.unsent.append(block, count);
  }
  if (!call.is_through) {
    if (!call.is_over && far.unsent.find(password_) != std::string::npos && health_)
      health_ = put_through(call);
    call.is_over |= !call.is_through && far.unsent.size() >= kLongestGreeting;
    return;
  }
  for (End& end : call.ends) {
    if (end.unsent.empty()) continue;
    const ssize_t count =
        send(end.socket.get(), end.unsent.data(), end.unsent.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    // Reading from that end will show that it has gone, after its last words.
    if (count >= 0 || errno != EAGAIN) end.unsent.erase(0, count < 0 ? end.unsent.npos : count);
  }
}

Result<> PmixProxy::put_through(Call& call) {
  if (ranks_ == 1) {
    const pid_t pid = fork();
    if (pid < 0) return fail_errno("cannot start a server for another program");
    call.is_over = pid > 0;
    if (call.is_over) return {};
    listener_.reset();
    for (Call& other : calls_) other.is_over = &other != &call;
  }
  BH_LET(const sockaddr_in address, find_server_());
  Fd socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!socket ||
      connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return fail_errno("cannot connect to libpmix");
  send_at_once(socket);
  call.ends[kServer].socket = std::move(socket);
  call.is_through = true;
  return {};
}

}  // namespace bulkhead::node::inline mpi
