// An agent's part in a tunnel: it passes frames, unread, between a process on this host and another
// host's agent. See tunnel_messages.h.
#pragma once

#include <string>

#include "io/link.h"
#include "wire/tunnel_messages.h"

namespace bulkhead::tunnel::inline forwarding {

class Forwarder {
 public:
  enum class Side : uint8_t { kCommand, kNode };

  // The links must outlive it. `on_end` comes once, and is to destroy all three.
  Forwarder(EventLoop& loop, Side side, Link& near, Link& far, const OpenTunnel& opening,
            Callback on_end);

 private:
  void pass(Link& from, Link& to, const Frame& frame);
  void tick();
  void lose_near();
  void lose_far(std::string why);
  void end();

  Side side_;
  Link& near_;
  Link& far_;
  Callback on_end_;
  Timer timer_;
  uint32_t longest_silence_;  // in ticks, so that a stall of this process does not count
  uint32_t silence_ = 0;
  uint32_t ticks_ = 0;
  bool far_is_paused_ = false;
  bool near_is_there_ = true;
};

}  // namespace bulkhead::tunnel::inline forwarding
