// The cluster's future: what the running jobs will give back, and what waiting ones are promised.
#pragma once

#include <optional>
#include <set>
#include <unordered_map>

#include "control/sched/fit.h"
#include "control/sched/site.h"
#include "control/sched/timeline.h"

namespace bulkhead::control::inline sched {

// A running job without a time limit is planned to last this long, and a waiting one twice as long.
inline constexpr int64_t kUnlimitedSeconds = int64_t{365} * 86400;

struct Slot {
  UnixTime start;
  Claims claims;
  // Those with room for a part of the job before then. No other can make it start earlier, unless
  // it gains room.
  std::vector<NodeIndex> earlier_nodes;
};

// A node's timeline is drawn when it is first needed, so an unused plan costs nothing.
class Plan {
 public:
  explicit Plan(const SiteView& site)
      : inventory_(site.inventory),
        bookings_(site.bookings),
        by_prediction_(site.config.backfill.predicts()) {}

  bool is_by_prediction() const { return by_prediction_; }
  // Only while nothing is promised.
  void trust_limits_only() { by_prediction_ = false; }

  bool has_licenses(const Demand& demand, UnixTime start, Length length, UnixTime now);
  // Whether claims that fit the present keep every promise and reservation.
  bool allows(const Demand& demand, const Claims& claims, UnixTime now, Length length) const;
  std::optional<Claims> fit_now(const Demand& demand, UnixTime now, Length length) const;
  // `among` are the nodes to try, in the partition's order, if not all of its own.
  std::optional<Slot> earliest(const Demand& demand, UnixTime not_before, Length length,
                               UnixTime now, const std::vector<NodeIndex>* among = nullptr);
  std::optional<UnixTime> earliest_licenses(const Demand& demand, UnixTime not_before,
                                            Length length, UnixTime now);

  // Whether a reservation or a closed partition keeps the job from starting there now.
  bool bars(const Demand& demand, NodeIndex node, UnixTime now, Length length) const;
  // Takes off `room` the most that is promised there at any time in the span.
  void subtract_promises(NodeIndex node, Span span, Amounts& room) const;

  void promise(const Demand& demand, const Slot& slot, Length length, UnixTime now);
  // For a job that starts. Timelines that are drawn later see it in the inventory.
  void take(const Demand& demand, const Claims& claims, Span span);
  // Nothing more starts on its nodes.
  void close(const PartitionStock& partition) { closed_.insert(&partition); }
  bool is_closed(NodeIndex node) const;
  // Null if it has not been needed. Nothing is promised on such a node.
  const Timeline* drawn_timeline(NodeIndex node) const { return find_in(timelines_, node); }

 private:
  UnixTime end_of(const Holding& holding, UnixTime now) const;
  Timeline& timeline_of(NodeIndex node, UnixTime now);
  Timeline& license_timeline(UnixTime now);
  const Amounts* room_now(const Demand& demand, NodeIndex node, UnixTime now, Length length,
                          Amounts& scratch) const;
  bool is_full_until(const Demand& demand, NodeIndex node, UnixTime time, UnixTime now);
  std::vector<Level> capacity_over_time(const Demand& demand, NodeIndex node,
                                        uint32_t Capacity::*measure, UnixTime not_before,
                                        Length length, UnixTime now);
  std::optional<Slot> earliest_nodes(const Demand& demand, UnixTime not_before, Length length,
                                     UnixTime now, const std::vector<NodeIndex>& among);

  const Inventory& inventory_;
  const Bookings& bookings_;
  bool by_prediction_;
  std::unordered_map<NodeIndex, Timeline> timelines_;
  std::unordered_map<NodeIndex, Timeline> promises_;  // negative; kept only for preemption
  std::vector<UnixTime> first_ends_;                  // of each node's jobs; 0: not known
  std::optional<Timeline> licenses_;
  std::set<const PartitionStock*> closed_;
};

// Whether reservations leave the job enough nodes now, were they idle.
bool reservations_allow(const Demand& demand, const Bookings& bookings, Span span);

}  // namespace bulkhead::control::inline sched
