// The reservations, and whom they keep off which nodes and licenses.
#pragma once

#include <absl/container/inlined_vector.h>

#include <limits>
#include <map>
#include <string>
#include <vector>

#include "control/sched/demand.h"

namespace bulkhead::control::inline sched {

inline constexpr UnixTime kEndOfTime = std::numeric_limits<UnixTime>::max() / 4;

struct Span {
  UnixTime from = 0;
  UnixTime to = 0;  // not included

  bool overlaps(const Span& other) const { return from < other.to && other.from < to; }
};

inline Span span_of(const Reservation& reservation) {
  return {reservation.start_time, reservation.end_time};
}

class Bookings {
 public:
  explicit Bookings(Inventory& inventory) : inventory_(inventory) {}

  const std::map<std::string, Reservation>& all() const { return reservations_; }
  const Reservation* find(const std::string& name) const { return find_in(reservations_, name); }
  void put(Reservation reservation);
  void remove(const std::string& name);

  const std::vector<const Reservation*>& on(NodeIndex node) const;
  // When the job may not be on the node.
  absl::InlinedVector<Span, 2> bars(const Demand& demand, NodeIndex node) const;
  bool bars(const Demand& demand, NodeIndex node, Span span) const;
  // Those that are kept for others in the span, and that they are not using.
  Amounts licenses_kept_from(const Demand& demand, Span span) const;
  // The next start or end.
  std::optional<UnixTime> next_change(UnixTime now) const;

 private:
  void index();

  Inventory& inventory_;
  std::map<std::string, Reservation> reservations_;
  std::vector<std::vector<const Reservation*>> by_node_;
};

// `accounts` are the job's and those above it.
bool is_open_to(const Reservation& reservation, const std::string& user,
                const std::vector<std::string>& accounts, const std::vector<std::string>& groups);

}  // namespace bulkhead::control::inline sched
