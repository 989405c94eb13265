// The reservations, and whom they keep off which nodes, cores and licenses.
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

// In seconds. A job is planned for the first, and kept out of reservations for the second.
struct Length {
  int64_t expected;
  int64_t limit;
};

// A job ends with its own reservation, unless that is flexible.
Length within_reservation(const Reservation* own, UnixTime start, Length length);

// Null if it has the whole node, or none of it.
const std::vector<uint32_t>* cores_on(const Reservation& reservation, const std::string& node);

class Bookings {
 public:
  explicit Bookings(Inventory& inventory) : inventory_(inventory) {}

  const std::map<std::string, Reservation>& all() const { return reservations_; }
  const Reservation* find(const std::string& name) const { return find_in(reservations_, name); }
  void put(Reservation reservation);
  void remove(const std::string& name);
  // Moves those with TIME_FLOAT along.
  void float_to(UnixTime now);

  const std::vector<const Reservation*>& on(NodeIndex node) const;
  // When a job in that reservation, or in none, may not be on the node.
  absl::InlinedVector<Span, 2> bars(const Reservation* own, NodeIndex node) const;
  bool bars(const Demand& demand, NodeIndex node, Span span) const;
  bool has_cores() const { return !of_cores_.empty(); }
  // See Demand::barred_cpus.
  std::map<NodeIndex, std::vector<uint32_t>> barred_cpus(const Demand& demand, Span span) const;
  // Those that are kept for others in the span, and that they are not using.
  Amounts licenses_kept_from(const Demand& demand, Span span) const;
  // The next start or end.
  std::optional<UnixTime> next_change(UnixTime now) const;

 private:
  void index();
  bool keeps_out(const Reservation& other, const Reservation* own, NodeIndex node) const;

  Inventory& inventory_;
  std::map<std::string, Reservation> reservations_;
  std::vector<std::vector<const Reservation*>> by_node_;
  std::vector<const Reservation*> of_cores_;
  std::vector<Reservation*> floating_;
};

// `accounts` are the job's and those above it.
bool is_open_to(const Reservation& reservation, const std::string& user,
                const std::vector<std::string>& accounts, const std::vector<std::string>& groups);

}  // namespace bulkhead::control::inline sched
