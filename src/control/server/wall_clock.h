// Tells when the time of day has been set, by comparing it with the steady clock.
#pragma once

#include <chrono>
#include <cstdint>

namespace bulkhead::control::inline server {

class WallClock {
 public:
  struct Reading {
    int64_t now = 0;
    int64_t step = 0;  // seconds by which it was set forward since the last reading
  };

  Reading read();

 private:
  static std::chrono::nanoseconds lead();

  std::chrono::nanoseconds lead_ = lead();  // of the time of day over the steady clock
};

}  // namespace bulkhead::control::inline server
