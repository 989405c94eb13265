// Looks in on attempts from which something is expected, until it has come.
#pragma once

#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "io/event_loop.h"
#include "model/ids.h"

namespace bulkhead::node::inline agent {

class Overdue {
 public:
  // Called each second with the seconds waited. Those in which the agent stood still do not count.
  using Handler = std::function<void(AttemptId, uint32_t seconds)>;

  Overdue(EventLoop& loop, Handler handler) : handler_(std::move(handler)), timer_(loop) {}

  void expect(AttemptId attempt) {
    waited_.try_emplace(attempt, 0);
    if (!std::exchange(is_ticking_, true))
      timer_.after(std::chrono::seconds(1), [this] { tick(); });
  }
  // A sign of life: it is still expected, and the wait begins again.
  void renew(AttemptId attempt) {
    if (const auto found = waited_.find(attempt); found != waited_.end()) found->second = 0;
  }
  void drop(AttemptId attempt) { waited_.erase(attempt); }

 private:
  void tick() {
    std::vector<std::pair<AttemptId, uint32_t>> due;
    due.reserve(waited_.size());
    for (auto& [attempt, seconds] : waited_) due.emplace_back(attempt, ++seconds);
    for (const auto& [attempt, seconds] : due) handler_(attempt, seconds);
    is_ticking_ = !waited_.empty();
    if (is_ticking_) timer_.after(std::chrono::seconds(1), [this] { tick(); });
  }

  Handler handler_;
  std::map<AttemptId, uint32_t> waited_;
  Timer timer_;
  bool is_ticking_ = false;
};

}  // namespace bulkhead::node::inline agent
