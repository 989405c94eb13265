#include "io/link.h"

#include <sys/socket.h>

#include <utility>

#include "io/tcp.h"

namespace bulkhead::inline io {
namespace {

// So that a flood of connections cannot keep the loop to itself.
constexpr int kAcceptsPerTurn = 64;
constexpr std::chrono::milliseconds kAcceptPause(50);

}  // namespace

Link::Link(EventLoop& loop, Fd socket, size_t largest_frame)
    : Link(loop, std::make_unique<Channel>(std::move(socket), largest_frame)) {}

Link::Link(EventLoop& loop, std::unique_ptr<Transport> transport)
    : loop_(loop), transport_(std::move(transport)), watch_(loop, transport_->fd()) {}

void Link::start(FrameHandler on_frame, Callback on_close) {
  const bool is_reading = static_cast<bool>(std::exchange(on_frame_, std::move(on_frame)));
  on_close_ = std::move(on_close);
  // A handshake may have read beyond its own frame.
  if (!is_reading) read_soon();
}

void Link::resume_reading() {
  if (std::exchange(is_paused_, false) && on_frame_) read_soon();
}

void Link::read_soon() {
  loop_.post([this, alive = std::weak_ptr(alive_)] {
    if (!alive.expired()) deliver();
  });
}

void Link::await_input() {
  if (std::exchange(read_is_due_, true)) return;
  watch_.when_readable([this] {
    read_is_due_ = false;
    has_heard_ = true;
    if (is_paused_) return;
    is_open_ = transport_->fill();
    deliver();
  });
}

void Link::deliver() {
  const std::weak_ptr<bool> alive = alive_;
  while (!is_paused_) {
    auto frame = transport_->take();
    if (!frame) break;
    // A copy, since the handler may destroy this link or start it anew.
    const FrameHandler on_frame = on_frame_;
    on_frame(std::move(*frame));
    if (alive.expired()) return;
  }
  if (is_paused_) return;
  if (is_open_) return await_input();
  if (const Callback on_close = std::exchange(on_close_, nullptr)) on_close();
}

void Link::send(std::string_view payload, std::vector<Fd> descriptors) {
  if (is_broken_) return;
  transport_->queue(payload, std::move(descriptors));
  write_soon();
}

void Link::when_drained(Callback callback) {
  on_drained_ = std::move(callback);
  write_soon();
}

void Link::write_soon() {
  if (std::exchange(write_is_due_, true)) return;
  loop_.post([this, alive = std::weak_ptr(alive_)] {
    if (!alive.expired()) write();
  });
}

void Link::write() {
  // After a failed write, the reading side delivers what is left and then closes.
  if (!is_broken_ && !transport_->flush()) {
    is_broken_ = true;
    shutdown(transport_->fd(), SHUT_RDWR);
  }
  if (!is_broken_ && unsent_bytes() > 0) return watch_.when_writable([this] { write(); });
  write_is_due_ = false;
  if (const Callback on_drained = std::exchange(on_drained_, nullptr)) on_drained();
}

std::string Link::peer_address() const { return peer_address_of(transport_->fd()); }

Listener::Listener(EventLoop& loop, Fd socket, std::function<void(Fd)> on_connection,
                   std::function<bool()> has_room)
    : socket_(std::move(socket)),
      watch_(loop, socket_.get()),
      retry_(loop),
      on_connection_(std::move(on_connection)),
      has_room_(std::move(has_room)) {
  watch_.when_readable([this] { accept_some(); });
}

void Listener::accept_some() {
  const Callback again = [this] { accept_some(); };
  for (int turn = 0; turn < kAcceptsPerTurn; ++turn) {
    if (has_room_ && !has_room_()) return retry_.after(kAcceptPause, again);
    Fd connection(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!connection && errno == EAGAIN) break;
    // Out of descriptors, most likely. The socket stays readable, so waiting on it would spin.
    if (!connection) return retry_.after(kAcceptPause, again);
    on_connection_(std::move(connection));
  }
  watch_.when_readable(again);
}

}  // namespace bulkhead::inline io
