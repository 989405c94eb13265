#include "control/sched/bookings.h"

#include <algorithm>

#include "model/lists.h"

namespace bulkhead::control::inline sched {
namespace {

bool list_admits(const std::vector<std::string>& list, const std::vector<std::string>& names) {
  if (list.empty()) return true;
  const bool excludes = list.front().starts_with('-');
  const auto is_listed = [&](const std::string& name) {
    return holds(list, excludes ? "-" + name : name);
  };
  return std::ranges::any_of(names, is_listed) != excludes;
}

}  // namespace

void Bookings::put(Reservation reservation) {
  const std::string name = reservation.name;
  reservations_[name] = std::move(reservation);
  index();
}

void Bookings::remove(const std::string& name) {
  reservations_.erase(reservations_.find(name));
  index();
}

void Bookings::index() {
  by_node_.assign(reservations_.empty() ? 0 : inventory_.nodes().size(), {});
  for (const auto& [name, reservation] : reservations_) {
    for (const std::string& node : reservation.nodes) {
      if (const auto index = inventory_.find_node(node)) by_node_[*index].push_back(&reservation);
    }
  }
  inventory_.note_new_layout();
}

const std::vector<const Reservation*>& Bookings::on(NodeIndex node) const {
  static const std::vector<const Reservation*> none;
  return by_node_.empty() ? none : by_node_[node];
}

absl::InlinedVector<Span, 2> Bookings::bars(const Demand& demand, NodeIndex node) const {
  absl::InlinedVector<Span, 2> spans;
  const Reservation* own = demand.reservation;
  const bool is_own_node = own != nullptr && holds(on(node), own);
  if (own != nullptr && !own->flexible) {
    spans.push_back({0, is_own_node || own->nodes.empty() ? own->start_time : kEndOfTime});
  }
  for (const Reservation* other : on(node)) {
    if (other == own || holds(demand.magnets, other)) continue;
    // Where reservations overlap, only maintenance keeps the other's jobs out.
    const bool shares = is_own_node && span_of(*own).overlaps(span_of(*other)) &&
                        (own->maintenance || !other->maintenance);
    if (!shares) spans.push_back(span_of(*other));
  }
  return spans;
}

bool Bookings::bars(const Demand& demand, NodeIndex node, Span span) const {
  if (reservations_.empty()) return false;
  return std::ranges::any_of(bars(demand, node), [&](Span each) { return each.overlaps(span); });
}

Amounts Bookings::licenses_kept_from(const Demand& demand, Span span) const {
  Amounts kept;
  kept.counted.resize(inventory_.license_names().size());
  for (const auto& [name, reservation] : reservations_) {
    if (reservation.licenses.empty() || &reservation == demand.reservation ||
        holds(demand.magnets, &reservation) || !span_of(reservation).overlaps(span)) {
      continue;
    }
    Amounts unused = inventory_.licenses_in(reservation.licenses);
    for (const auto& [id, holding] : inventory_.holdings()) {
      if (holding.job->spec->reservation == name) unused.add(holding.licenses, -1);
    }
    inventory_.spend(inventory_.holdings().size());
    for (int64_t& count : unused.counted) count = std::max<int64_t>(count, 0);
    kept.add(unused);
  }
  return kept;
}

std::optional<UnixTime> Bookings::next_change(UnixTime now) const {
  std::optional<UnixTime> next;
  for (const auto& [name, reservation] : reservations_) {
    const UnixTime time =
        reservation.start_time > now ? reservation.start_time : reservation.end_time;
    next = std::min(next.value_or(time), time);
  }
  return next;
}

bool is_open_to(const Reservation& reservation, const std::string& user,
                const std::vector<std::string>& accounts, const std::vector<std::string>& groups) {
  return list_admits(reservation.users, {user}) && list_admits(reservation.accounts, accounts) &&
         list_admits(reservation.groups, groups);
}

}  // namespace bulkhead::control::inline sched
