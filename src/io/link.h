#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/event_loop.h"
#include "wire/channel.h"

namespace bulkhead::inline io {

// Frames on the event loop. Its owner may destroy it at any time, also from its callbacks; what it
// has not sent by then is lost.
class Link {
 public:
  using FrameHandler = std::function<void(Frame)>;

  Link(EventLoop& loop, Fd socket, size_t largest_frame = kLargestFrame);
  Link(EventLoop& loop, std::unique_ptr<Transport> transport);

  // Starts reading, or changes the handlers. `on_close` comes once, after the last frame.
  void start(FrameHandler on_frame, Callback on_close);
  // Neither a frame nor the close is delivered in between, and the peer's writes back up.
  void pause_reading() { is_paused_ = true; }
  void resume_reading();

  // Frames sent in one turn of the loop leave in one write. Descriptors stay on this host.
  void send(std::string_view payload, std::vector<Fd> descriptors = {});
  size_t unsent_bytes() const { return transport_->unsent_bytes(); }
  size_t held_bytes() const { return transport_->held_bytes(); }
  // Calls once, from the loop, when all is sent or never can be. Replaces an earlier callback.
  void when_drained(Callback callback);

  // Whether anything has arrived since the last call, be it a part of a frame.
  bool take_sign_of_life() { return std::exchange(has_heard_, false); }
  // In numbers, and empty on a Unix socket.
  std::string peer_address() const;

 private:
  void await_input();
  void read_soon();
  void deliver();
  void write_soon();
  void write();

  EventLoop& loop_;
  std::unique_ptr<Transport> transport_;
  Watch watch_;
  FrameHandler on_frame_;
  Callback on_close_;
  Callback on_drained_;
  bool is_open_ = true;
  bool is_paused_ = false;
  bool is_broken_ = false;
  bool has_heard_ = false;
  bool read_is_due_ = false;
  bool write_is_due_ = false;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>(true);
};

// Accepts connections for as long as it lives. While `has_room` says no, they wait in the kernel.
class Listener {
 public:
  Listener(EventLoop& loop, Fd socket, std::function<void(Fd)> on_connection,
           std::function<bool()> has_room = nullptr);

 private:
  void accept_some();

  Fd socket_;
  Watch watch_;
  Timer retry_;
  std::function<void(Fd)> on_connection_;
  std::function<bool()> has_room_;
};

}  // namespace bulkhead::inline io
