#include "io/event_loop.h"

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <asio/thread_pool.hpp>

namespace bulkhead::inline io {

struct EventLoop::Context {
  asio::io_context io{1};
};

EventLoop::EventLoop() : context_(std::make_unique<Context>()) {}
EventLoop::~EventLoop() = default;

void EventLoop::run() {
  const auto keep_running = asio::make_work_guard(context_->io);
  context_->io.run();
}

void EventLoop::stop() { context_->io.stop(); }
void EventLoop::post(Callback callback) { asio::post(context_->io, std::move(callback)); }

struct Timer::State {
  explicit State(asio::io_context& io) : timer(io) {}
  asio::steady_timer timer;
  uint64_t generation = 0;  // Asio cannot cancel a wait that has already expired
};

Timer::Timer(EventLoop& loop) : state_(std::make_shared<State>(loop.context().io)) {}
Timer::~Timer() { cancel(); }

void Timer::after(std::chrono::milliseconds delay, Callback callback) {
  state_->timer.expires_after(delay);
  state_->timer.async_wait([state = state_, generation = ++state_->generation,
                            callback = std::move(callback)](const std::error_code&) {
    if (state->generation == generation) callback();
  });
}

void Timer::cancel() {
  ++state_->generation;
  state_->timer.cancel();
}

struct Watch::State : std::enable_shared_from_this<State> {
  State(asio::io_context& io, int fd) : descriptor(io, fd) {}

  void wait(asio::posix::descriptor_base::wait_type kind, Callback callback) {
    descriptor.async_wait(
        kind, [self = shared_from_this(), callback = std::move(callback)](const std::error_code&) {
          if (self->descriptor.is_open()) callback();
        });
  }

  asio::posix::stream_descriptor descriptor;
};

Watch::Watch(EventLoop& loop, int fd) : state_(std::make_shared<State>(loop.context().io, fd)) {}
Watch::~Watch() { state_->descriptor.release(); }

void Watch::when_readable(Callback callback) {
  state_->wait(asio::posix::descriptor_base::wait_read, std::move(callback));
}

void Watch::when_writable(Callback callback) {
  state_->wait(asio::posix::descriptor_base::wait_write, std::move(callback));
}

struct Workers::Pool : asio::thread_pool {
  using thread_pool::thread_pool;
};

Workers::Workers(size_t threads) : pool_(std::make_unique<Pool>(threads)) {}
Workers::~Workers() = default;

void Workers::post(Callback work) { asio::post(*pool_, std::move(work)); }

}  // namespace bulkhead::inline io
