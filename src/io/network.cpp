#include "io/network.h"

#include <algorithm>

#include "io/handshake.h"
#include "io/log.h"
#include "io/tls.h"

namespace bulkhead::inline io {
namespace {

constexpr uint32_t kLeastPatienceSeconds = 10;
constexpr size_t kHelperThreads = 2;
constexpr size_t kMostStrangers = 512;
// For this long, a silent stranger keeps its place while others wait for one.
constexpr std::chrono::seconds kStrangersGrace(1);
constexpr std::chrono::seconds kLogPeriod(60);
constexpr uint32_t kMostLoggedRefusals = 20;

}  // namespace

Network::Network(EventLoop& loop, Trust trust, std::chrono::seconds patience)
    : loop_(loop), trust_(std::move(trust)), patience_(patience) {}

Network::~Network() = default;

Result<std::unique_ptr<Network>> Network::open(EventLoop& loop, const Membership& membership) {
  BH_LET(Trust trust, Trust::load(membership));
  const std::chrono::seconds patience(std::max(membership.message_seconds, kLeastPatienceSeconds));
  std::unique_ptr<Network> network(new Network(loop, std::move(trust), patience));
  BH_LET(network->tls_, TlsContext::make(network->trust_.key()));
  if (network->uses_munge()) network->munge_workers_.emplace(kHelperThreads);
  return network;
}

Dial::Dial(Network& network, const Endpoint& target, Network::Handler on_done)
    : network_(network), on_done_(std::move(on_done)), deadline_(network.loop_) {
  const auto hand_over = [this, &loop = network.loop_,
                          alive = std::weak_ptr(alive_)](Result<std::vector<SocketAddress>> found) {
    loop.post([this, alive, found = std::move(found)] {
      if (!alive.expired()) take_addresses(found);
    });
  };
  if (auto numeric = resolve_endpoint(target, true)) {
    hand_over(std::move(numeric));
    return;
  }
  if (!network.resolvers_) network.resolvers_.emplace(kHelperThreads);
  network.resolvers_->post([target, hand_over, alive = std::weak_ptr(alive_)] {
    if (!alive.expired()) hand_over(resolve_endpoint(target, false));
  });
}

Dial::Dial(Network& network, std::vector<SocketAddress> addresses, Network::Handler on_done)
    : network_(network),
      on_done_(std::move(on_done)),
      addresses_(std::move(addresses)),
      deadline_(network.loop_) {
  deadline_.after({}, [this] { try_next({"it has no address"}); });
}

Dial::~Dial() = default;

void Dial::take_addresses(Result<std::vector<SocketAddress>> found) {
  if (!found) return finish(Failure(found.error()));
  addresses_ = std::move(*found);
  try_next({"it has no address"});
}

void Dial::try_next(const Error& earlier) {
  watch_.reset();
  if (tried_ == addresses_.size()) return finish(Failure(earlier));
  Result<Fd> socket = begin_connecting(addresses_[tried_++]);
  if (!socket) return try_next(socket.error());
  socket_ = std::move(*socket);
  watch_.emplace(network_.loop_, socket_.get()).when_writable([this] { shake_hands(); });
  // The kernel's own tries come at ever longer intervals, and would be late when a cut is mended.
  constexpr std::chrono::milliseconds kConnectPatience(3500);
  deadline_.after(kConnectPatience,
                  [this] { try_next(system_failure(ETIMEDOUT, "cannot connect").value()); });
}

void Dial::shake_hands() {
  deadline_.cancel();
  watch_.reset();
  if (const Result<> connected = connect_outcome(socket_.get()); !connected) {
    return try_next(connected.error());
  }
  handshake_ = std::make_unique<Handshake>(
      network_, std::move(socket_), TlsRole::kCaller,
      [this](Result<std::unique_ptr<Link>> outcome) { finish(std::move(outcome)); });
}

void Dial::finish(Result<std::unique_ptr<Link>> outcome) {
  deadline_.cancel();
  const Network::Handler on_done = std::move(on_done_);
  on_done(std::move(outcome));
}

Gate::Gate(Network& network, Fd socket, Handler on_member)
    : network_(network),
      on_member_(std::move(on_member)),
      listener_(
          network.loop_, std::move(socket), [this](Fd stranger) { accept(std::move(stranger)); },
          [this] { return make_room(); }) {}

Gate::~Gate() = default;

bool Gate::make_room() {
  if (strangers_.size() < kMostStrangers) return true;
  const auto idle = std::ranges::find_if(strangers_, [](const auto& entry) {
    return entry.second->has_been_kept_waiting(kStrangersGrace);
  });
  if (idle == strangers_.end()) return false;
  strangers_.erase(idle);
  return true;
}

void Gate::accept(Fd socket) {
  const uint64_t number = ++arrivals_;
  auto on_done = [this, number,
                  address = peer_address_of(socket.get())](Result<std::unique_ptr<Link>> link) {
    strangers_.erase(number);
    if (!link) return log_refusal(address, link.error());
    on_member_(std::move(*link));
  };
  strangers_[number] = std::make_unique<Handshake>(network_, std::move(socket), TlsRole::kListener,
                                                   std::move(on_done));
}

void Gate::log_refusal(const std::string& address, const Error& error) {
  if (const Instant now = SteadyClock::now(); now >= log_period_end_) {
    log_period_end_ = now + kLogPeriod;
    refusals_in_period_ = 0;
  }
  if (++refusals_in_period_ > kMostLoggedRefusals) return;
  log(Severity::kWarning, "refusing a connection from {}: {}{}", address, error.message,
      refusals_in_period_ == kMostLoggedRefusals ? "; logging no more of them this minute" : "");
}

}  // namespace bulkhead::inline io
