#pragma once

#include <poll.h>

#include <functional>
#include <vector>

#include "base/clock.h"

namespace bulkhead::inline base {

// One round of poll(): add what to watch, then wait.
class PollSet {
 public:
  // A negative descriptor is ignored. The handler also runs on an error or a hang-up.
  void add(int fd, short events, std::function<void()> handler) {
    if (fd < 0) return;
    watched_.push_back({fd, events, 0});
    handlers_.push_back(std::move(handler));
  }

  void wait(Instant deadline = kNever) {
    if (poll(watched_.data(), watched_.size(), milliseconds_until(deadline)) <= 0) return;
    for (size_t i = 0; i < watched_.size(); ++i) {
      if (watched_[i].revents != 0) handlers_[i]();
    }
  }

 private:
  std::vector<pollfd> watched_;
  std::vector<std::function<void()>> handlers_;
};

}  // namespace bulkhead::inline base
