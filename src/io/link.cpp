#include "io/link.h"

#include <sys/socket.h>

namespace bulkhead {

Link::Link(EventLoop& loop, Fd socket, size_t largest_frame)
    : loop_(loop), channel_(std::move(socket), largest_frame), watch_(loop, channel_.fd()) {}

void Link::start(FrameHandler on_frame, Callback on_close) {
  const bool is_reading = static_cast<bool>(std::exchange(on_frame_, std::move(on_frame)));
  on_close_ = std::move(on_close);
  if (!is_reading) watch_.when_readable([this] { read(); });
}

void Link::read() {
  const bool open = channel_.fill();
  const std::weak_ptr<bool> alive = alive_;
  while (auto frame = channel_.take()) {
    // A copy, since the handler may destroy this link or start it anew.
    const FrameHandler on_frame = on_frame_;
    on_frame(std::move(*frame));
    if (alive.expired()) return;
  }
  if (open) {
    watch_.when_readable([this] { read(); });
  } else {
    const Callback on_close = std::move(on_close_);
    on_close();
  }
}

void Link::send(std::string_view payload, std::vector<Fd> descriptors) {
  channel_.queue(payload, std::move(descriptors));
  if (std::exchange(write_is_due_, true)) return;
  loop_.post([this, alive = std::weak_ptr(alive_)] {
    if (!alive.expired()) write();
  });
}

void Link::write() {
  // After a failed write, the reading side delivers what is left and then closes.
  if (!channel_.flush())
    shutdown(channel_.fd(), SHUT_RDWR);
  else if (channel_.unsent_bytes() > 0)
    watch_.when_writable([this] { write(); });
  else
    write_is_due_ = false;
}

Listener::Listener(EventLoop& loop, Fd socket, std::function<void(Fd)> on_connection)
    : socket_(std::move(socket)),
      watch_(loop, socket_.get()),
      retry_(loop),
      on_connection_(std::move(on_connection)) {
  watch_.when_readable([this] { accept_all(); });
}

void Listener::accept_all() {
  while (Fd connection{accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
    on_connection_(std::move(connection));
  }
  if (errno == EAGAIN) {
    watch_.when_readable([this] { accept_all(); });
  } else {
    // Out of descriptors, most likely. The socket stays readable, so waiting on it would spin.
    retry_.after(std::chrono::milliseconds(50), [this] { accept_all(); });
  }
}

}  // namespace bulkhead
