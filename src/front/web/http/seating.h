// The connections being served, and which of them must go when another finds no seat.
#pragma once

#include <atomic>
#include <cstddef>
#include <list>
#include <string>
#include <thread>

#include "base/clock.h"
#include "base/fd.h"

namespace bulkhead {

inline constexpr size_t kMostConnections = 256;

// One connection. Its thread reads the socket and sets the flags.
struct WebVisitor {
  Fd socket;
  std::string address;
  Instant arrival = SteadyClock::now();
  std::atomic<bool> has_shown_token = false;  // one that the controller accepted
  std::atomic<bool> keeps_us_waiting = false;
  std::atomic<bool> was_answered = false;
  std::atomic<bool> is_done = false;
  bool is_displaced = false;
  std::jthread thread;  // last, so that it ends before the rest
};

class Seating {
 public:
  // Whether seat() may be called.
  bool can_seat_another();
  // Displaces a stranger if all seats are taken.
  WebVisitor& seat(Fd socket, std::string address);
  void clear_away();
  // When to ask again after can_seat_another() has said no.
  Instant next_chance() const;

 private:
  size_t count_seated() const;
  WebVisitor* choose_stranger();

  std::list<WebVisitor> visitors_;
};

}  // namespace bulkhead
