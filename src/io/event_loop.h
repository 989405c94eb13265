// The daemons' event loop. Asio stays behind this header, since each file that includes it costs
// seconds to compile.
#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "base/fd.h"

namespace bulkhead::inline io {

using Callback = std::function<void()>;

class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  void run();
  void stop();
  // Runs after the handlers that are ready now. Any thread may call this.
  void post(Callback callback);

  struct Context;
  Context& context() { return *context_; }

 private:
  std::unique_ptr<Context> context_;
};

// Destroying a Timer or a Watch, even from its own callback, cancels what is pending.
class Timer {
 public:
  explicit Timer(EventLoop& loop);
  ~Timer();

  // Replaces whatever was set before.
  void after(std::chrono::milliseconds delay, Callback callback);
  void cancel();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Watches a descriptor that someone else owns, and must be destroyed before it is closed.
class Watch {
 public:
  Watch(EventLoop& loop, int fd);
  ~Watch();

  // Each fires once.
  void when_readable(Callback callback);
  void when_writable(Callback callback);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Threads for calls that may block. With one thread, the work is done in order.
class Workers {
 public:
  explicit Workers(size_t threads);
  // Finishes the work in hand and drops the rest.
  ~Workers();

  void post(Callback work);

 private:
  struct Pool;
  std::unique_ptr<Pool> pool_;
};

}  // namespace bulkhead::inline io
