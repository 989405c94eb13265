// Looks in on attempts from which something is expected, until it has come.
#pragma once

#include <functional>
#include <map>

#include "base/clock.h"
#include "io/event_loop.h"
#include "model/ids.h"

namespace bulkhead::node::inline agent {

class Overdue {
 public:
  // Called each second with the seconds waited. Those in which the agent stood still do not count.
  using Handler = std::function<void(AttemptId, uint32_t seconds)>;

  Overdue(EventLoop& loop, Handler handler) : handler_(std::move(handler)), timer_(loop) {}

  void expect(AttemptId attempt);
  // A sign of life: it is still expected, and the wait begins again.
  void renew(AttemptId attempt);
  void drop(AttemptId attempt) { waited_.erase(attempt); }

 private:
  void tick();

  Handler handler_;
  std::map<AttemptId, uint32_t> waited_;
  Timer timer_;
  bool is_ticking_ = false;
};

}  // namespace bulkhead::node::inline agent
