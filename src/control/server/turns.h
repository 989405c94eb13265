// Gives each user a fair turn. Only a few of one user's requests of each kind are under way at a
// time, and the rest wait behind those, so that another user's never wait behind all of them.
#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "control/controller/events.h"
#include "io/event_loop.h"

namespace bulkhead::control::inline server {

class Turns {
 public:
  // Apart, so that a user whose listings or submissions pile up can still cancel a job.
  // Until a token has been checked, its request counts for whoever passed it on.
  enum class Kind : uint8_t { kListing, kSubmission, kOther, kTokenCheck };

  struct Claim {
    ClientId client;
    UserId uid = 0;
    Kind kind = Kind::kOther;
    size_t at_once = 1;  // for this user and kind
    size_t bytes = 0;
  };

  explicit Turns(EventLoop& loop) : loop_(loop) {}

  // Calls `begin` now or when its turn has come. False if too much of this user's waits already.
  bool take(const Claim& claim, Callback begin);
  // Ends a turn that has begun. Does nothing for any other client.
  void end(ClientId client);
  // Forgets the requests in [first, last] that still wait.
  void withdraw(ClientId first, ClientId last);
  void clear();

 private:
  using QueueKey = std::pair<UserId, Kind>;
  struct Queue {
    size_t under_way = 0;
    size_t waiting_bytes = 0;
    std::map<uint64_t, ClientId> waiting;  // by arrival
  };
  struct Waiting {
    QueueKey queue;
    uint64_t arrival = 0;
    size_t bytes = 0;
    Callback begin;
  };

  void begin_soon(Callback begin);
  Callback stop_waiting(ClientId client);

  EventLoop& loop_;
  std::map<QueueKey, Queue> queues_;
  std::map<ClientId, QueueKey> under_way_;
  std::map<ClientId, Waiting> waiting_;
  uint64_t arrivals_ = 0;
  size_t beginning_ = 0;
};

}  // namespace bulkhead::control::inline server
