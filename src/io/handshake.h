// From a TCP connection to a Link between members: TLS, and then one greeting each way, the
// caller's first. A greeting is a line of text, so that no message is decoded before it has passed:
//
//   bulkhead OLDEST_VERSION NEWEST_VERSION [MUNGE_CREDENTIAL]      or      refused REASON
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "io/network.h"
#include "io/tls.h"

namespace bulkhead::inline io {

class Handshake {
 public:
  // `on_done` comes once, from the loop, and may destroy this.
  Handshake(Network& network, Fd socket, TlsRole role, Network::Handler on_done);

  // Whether it has been the peer's turn for this long.
  bool has_been_kept_waiting(std::chrono::seconds time) const;

 private:
  void advance_tls();
  void greet();
  void await_greeting();
  void judge(const std::string& greeting);
  void conclude(const Result<>& verdict);
  void ask_munge(std::function<Result<std::string>()> question,
                 std::function<void(const Result<std::string>&)> then);
  bool say(const std::string& line);
  void succeed();
  void give_up(Error error);

  Network& network_;
  TlsRole role_;
  Network::Handler on_done_;
  std::unique_ptr<TlsTransport> transport_;
  std::optional<Watch> watch_;
  Timer deadline_;
  Instant peers_turn_began_ = SteadyClock::now();
  uint32_t turns_ = 0;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>(true);
};

}  // namespace bulkhead::inline io
