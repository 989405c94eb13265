// What the thread that serves a connection shares with the thread that shares out the places.
#pragma once

#include <sys/socket.h>

#include <atomic>
#include <chrono>
#include <utility>

#include "base/clock.h"
#include "base/fd.h"

namespace bulkhead::front::inline web {

// For how long in all a client may keep its thread waiting, when another needs the place. The first
// is enough for a TLS handshake and a request from all but the farthest, the second for a body.
inline constexpr std::chrono::milliseconds kGraceForRequest(500);
inline constexpr std::chrono::seconds kGraceAfterToken(5);

class WebConnection {
 public:
  explicit WebConnection(Fd socket) : socket_(std::move(socket)) {}

  const Fd& socket() const { return socket_; }

  void set_grace(SteadyClock::duration grace) { grace_ = grace; }
  // Only between these two can it be displaced, so no request is carried out and left unanswered.
  void begin_waiting() { grace_end_ = SteadyClock::now() + grace_; }
  // False if it has been displaced.
  bool end_waiting() {
    const Instant end = grace_end_.exchange(kNever);
    if (end != kNever) grace_ = end - SteadyClock::now();
    return end != kNever;
  }
  // False unless its client has used up the grace, and keeps it waiting now.
  bool try_to_displace(Instant now) {
    Instant end = grace_end_;
    if (end > now || !grace_end_.compare_exchange_strong(end, kNever)) return false;
    is_displaced_ = true;
    shutdown(socket_.get(), SHUT_RDWR);
    return true;
  }
  bool is_displaced() const { return is_displaced_; }

  std::atomic<bool> has_shown_token = false;  // one that the controller accepted
  std::atomic<bool> is_endless = false;
  std::atomic<bool> should_close = false;  // after its next reply
  std::atomic<bool> is_done = false;

 private:
  Fd socket_;
  SteadyClock::duration grace_ = kGraceForRequest;
  std::atomic<Instant> grace_end_ = kNever;
  bool is_displaced_ = false;
};

}  // namespace bulkhead::front::inline web
