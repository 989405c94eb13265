// The command's end of one tunnel; see tunnel_messages.h.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "tunnel/streams.h"
#include "wire/state_paths.h"

namespace bulkhead::tunnel {

struct RemoteCall {
  uint32_t number = 0;
  std::string node;
  std::string request;  // an encoded FromClient
  std::vector<Fd> descriptors;
};

class CommandEnd {
 public:
  // The reply goes to `command`, and so does the news that the tunnel is lost after that.
  CommandEnd(const StatePaths& paths, Channel& command, RemoteCall call, uint32_t window_bytes,
             std::chrono::seconds retry_patience);

  Instant watch(PollSet& set);
  bool is_over() const { return !needs_node_ && streams_.has_written_all(); }
  bool is_out_of_reach() const;

  void wind_up() { winds_up_ = wind_up_is_due_ = true; }
  // Waits only a little longer for a node that is out of reach.
  void hurry() { hurries_ = true; }
  // The command has gone. The tunnel is over once the node end can learn of that.
  void abandon();

 private:
  std::chrono::seconds patience() const;
  Instant greeting_due() const;
  void connect();
  void hear();
  void greet(const NodeEndHello& hello);
  void answer(std::string reply);
  void lose_connection(const Refusal& why);
  void give_up(Refusal why);
  void hang_up();

  const StatePaths& paths_;
  Channel& command_;
  uint32_t number_;
  std::string node_;
  OpenTunnel opening_;
  std::optional<TunnelRequest> request_;  // until it is answered
  TunnelStreams streams_;

  bool needs_node_ = true;
  std::optional<Channel> connection_;
  bool is_greeted_ = false;  // on this connection
  Instant lost_since_ = SteadyClock::now();
  Instant tried_at_;
  Instant next_try_;
  std::chrono::milliseconds pause_{0};
  std::chrono::seconds patience_;
  bool winds_up_ = false;
  bool wind_up_is_due_ = false;
  bool hurries_ = false;
  bool is_abandoned_ = false;
};

}  // namespace bulkhead::tunnel
