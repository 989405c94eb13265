// Questions that the server has put to agents, until each has answered, gone or had its time.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "control/controller/events.h"
#include "io/event_loop.h"
#include "wire/node_messages.h"

namespace bulkhead::control::inline server {

class Inquiries {
 public:
  struct Inquiry {
    std::set<ConnectionId> awaited;
    std::function<void(NodeAnswer&)> on_answer;
    Callback on_end;  // comes once, unless all are dropped
  };

  explicit Inquiries(EventLoop& loop);

  // Returns the question's number, or nothing if too many are open.
  std::optional<uint64_t> open(Inquiry inquiry);
  void take(ConnectionId from, NodeAnswer& answer);
  void lose(ConnectionId agent);
  void drop_all() { open_.clear(); }

 private:
  struct Open {
    Inquiry inquiry;
    std::unique_ptr<Timer> deadline;
  };

  void end(uint64_t question);

  EventLoop& loop_;
  std::map<uint64_t, Open> open_;
  uint64_t last_question_;
};

}  // namespace bulkhead::control::inline server
