// What a set of nodes has to offer, in a form that rules most waiting jobs out in nanoseconds.
#pragma once

#include <cstdint>
#include <vector>

#include "control/sched/bookings.h"
#include "control/sched/shape.h"

namespace bulkhead::control::inline sched {

// What a job can have of a node if it ends after `from`, and by `until`.
struct Vacancy {
  uint32_t cpus = 0;
  uint32_t gpus = 0;
  int64_t memory_mb = 0;
  UnixTime until = kEndOfTime;
  UnixTime from = 0;

  auto operator<=>(const Vacancy&) const = default;
};

class Room {
 public:
  explicit Room(std::vector<Vacancy> vacancies);

  // False only if a job of that size, which ends then, surely does not fit.
  bool may_hold(const JobSize& size, UnixTime end) const;
  size_t size() const { return kinds_.size(); }
  // How many vacancies may_hold() has gone through since the last call.
  uint64_t take_looks() const { return std::exchange(looks_, 0); }

 private:
  struct Kind : Vacancy {
    uint32_t nodes = 0;
  };

  bool has_enough_nodes(const JobSize& size, UnixTime end) const;

  // Both have those with the most CPUs first.
  std::vector<Kind> kinds_;
  std::vector<Vacancy> best_;  // those that no other outdoes in everything
  mutable uint64_t looks_ = 0;
};

}  // namespace bulkhead::control::inline sched
