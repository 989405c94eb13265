// Connections between the daemons of different hosts. A Link that comes from here is encrypted, and
// its peer has proved to be a member of the cluster and to speak our protocol.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "io/link.h"
#include "io/tcp.h"
#include "io/trust.h"

namespace bulkhead::inline io {

class Handshake;
class TlsContext;

// Must outlive its Dials and Gates.
class Network {
 public:
  using Handler = std::function<void(Result<std::unique_ptr<Link>>)>;

  // Blocks, to read the key or to try MUNGE.
  static Result<std::unique_ptr<Network>> open(EventLoop& loop, const Membership& membership);
  ~Network();

  bool uses_munge() const { return trust_.uses_munge(); }

 private:
  friend class Dial;
  friend class Gate;
  friend class Handshake;
  Network(EventLoop& loop, Trust trust, std::chrono::seconds patience);

  EventLoop& loop_;
  Trust trust_;
  std::chrono::seconds patience_;
  std::unique_ptr<TlsContext> tls_;
  std::optional<Workers> munge_workers_;
  std::optional<Workers> resolvers_;
};

// One try to reach a member, at each of its addresses in turn. Destroying it gives the try up.
class Dial {
 public:
  // `on_done` comes once, from the loop, and may destroy this.
  Dial(Network& network, const Endpoint& target, Network::Handler on_done);
  Dial(Network& network, std::vector<SocketAddress> addresses, Network::Handler on_done);
  ~Dial();

 private:
  void take_addresses(Result<std::vector<SocketAddress>> found);
  void try_next(const Error& earlier);
  void shake_hands();
  void finish(Result<std::unique_ptr<Link>> outcome);

  Network& network_;
  Network::Handler on_done_;
  std::vector<SocketAddress> addresses_;
  size_t tried_ = 0;
  Fd socket_;
  std::optional<Watch> watch_;
  Timer deadline_;
  std::unique_ptr<Handshake> handshake_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>(true);
};

// Lets members in at a socket that listens. Those who have yet to prove themselves are bounded in
// number, bytes and time, and their refusals in how often they are logged.
class Gate {
 public:
  using Handler = std::function<void(std::unique_ptr<Link>)>;

  Gate(Network& network, Fd socket, Handler on_member);
  ~Gate();

 private:
  bool make_room();
  void accept(Fd socket);
  void log_refusal(const std::string& address, const Error& error);

  Network& network_;
  Handler on_member_;
  std::map<uint64_t, std::unique_ptr<Handshake>> strangers_;  // in order of arrival
  uint64_t arrivals_ = 0;
  Instant log_period_end_;
  uint32_t refusals_in_period_ = 0;
  Listener listener_;
};

}  // namespace bulkhead::inline io
