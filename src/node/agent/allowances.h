// How much of an agent each user's commands may take, so that a flood slows only its sender.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>

#include "base/clock.h"

namespace bulkhead::node::inline agent {

class Allowances {
 public:
  explicit Allowances(size_t most_connections) : free_connections_(most_connections) {}

  // No user gets more than is left to the others, so there is always room for another user.
  bool take_connection(uint32_t uid);
  void return_connection(uint32_t uid);

  // A call goes on even if the command leaves: a question to a keeper, or a dial.
  enum class Call : uint8_t { kKeeper, kDial };
  bool take_call(uint32_t uid, Call kind, size_t bytes);
  void return_call(uint32_t uid, Call kind, size_t bytes);

  // When a request of this cost may be served. A second's worth may come at once.
  Instant book(uint32_t uid, std::chrono::microseconds cost, Instant now);

 private:
  struct Use {
    size_t connections = 0;
    std::map<Call, size_t> calls;
    size_t call_bytes = 0;
    Instant booked_until;
  };

  size_t free_connections_;
  std::map<uint32_t, Use> users_;
};

}  // namespace bulkhead::node::inline agent
