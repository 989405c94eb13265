#pragma once

#include <functional>
#include <memory>

#include "io/event_loop.h"
#include "wire/channel.h"

namespace bulkhead {

// A Channel on the event loop. Its owner may destroy it at any time, also from its callbacks.
class Link {
 public:
  using FrameHandler = std::function<void(Frame)>;

  Link(EventLoop& loop, Fd socket, size_t largest_frame = kLargestFrame);

  // Starts reading, or changes the handlers. `on_close` comes once, after the last frame.
  void start(FrameHandler on_frame, Callback on_close);
  // Frames sent in one turn of the loop leave in one write.
  void send(std::string_view payload, std::vector<Fd> descriptors = {});
  size_t unsent_bytes() const { return channel_.unsent_bytes(); }

 private:
  void read();
  void write();

  EventLoop& loop_;
  Channel channel_;
  Watch watch_;
  FrameHandler on_frame_;
  Callback on_close_;
  bool write_is_due_ = false;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>(true);
};

// Accepts connections for as long as it lives.
class Listener {
 public:
  Listener(EventLoop& loop, Fd socket, std::function<void(Fd)> on_connection);

 private:
  void accept_all();

  Fd socket_;
  Watch watch_;
  Timer retry_;
  std::function<void(Fd)> on_connection_;
};

}  // namespace bulkhead
