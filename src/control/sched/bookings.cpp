#include "control/sched/bookings.h"

#include <algorithm>

#include "model/lists.h"
#include "model/system_cpus.h"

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

Length within_reservation(const Reservation* own, UnixTime start, Length length) {
  if (own == nullptr || own->flexible || (own->floats && !own->has_fixed_end)) return length;
  const int64_t left = std::max<int64_t>(1, own->end_time - std::max(start, own->start_time));
  return {std::min(length.expected, left), std::min(length.limit, left)};
}

const std::vector<uint32_t>* cores_on(const Reservation& reservation, const std::string& node) {
  const auto found = std::ranges::find(reservation.cores, node, &NodeCores::node);
  return found != reservation.cores.end() ? &found->cores : nullptr;
}

void Bookings::put(Reservation reservation) {
  const std::string name = reservation.name;
  reservations_[name] = std::move(reservation);
  index();
}

void Bookings::remove(const std::string& name) {
  reservations_.erase(reservations_.find(name));
  index();
}

void Bookings::float_to(UnixTime now) {
  for (Reservation* reservation : floating_) {
    const UnixTime start = now + reservation->lead_seconds;
    if (!reservation->has_fixed_end) reservation->end_time += start - reservation->start_time;
    reservation->start_time = std::min(start, reservation->end_time);
  }
}

void Bookings::index() {
  of_cores_.clear();
  floating_.clear();
  by_node_.assign(reservations_.empty() ? 0 : inventory_.nodes().size(), {});
  for (auto& [name, reservation] : reservations_) {
    if (!reservation.cores.empty()) of_cores_.push_back(&reservation);
    if (reservation.floats) floating_.push_back(&reservation);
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

bool Bookings::keeps_out(const Reservation& other, const Reservation* own, NodeIndex node) const {
  if (own == nullptr) return true;
  // Where reservations overlap, only maintenance keeps the other's jobs out.
  const bool shares = holds(on(node), own) && span_of(*own).overlaps(span_of(other)) &&
                      (own->maintenance || !other.maintenance);
  return &other != own && !shares;
}

absl::InlinedVector<Span, 2> Bookings::bars(const Reservation* own, NodeIndex node) const {
  absl::InlinedVector<Span, 2> spans;
  if (own != nullptr && !own->flexible) {
    const bool may_use = own->nodes.empty() || own->allows_any_node || holds(on(node), own);
    spans.push_back({0, may_use ? own->start_time : kEndOfTime});
  }
  for (const Reservation* other : on(node)) {
    if (other->cores.empty() && keeps_out(*other, own, node)) spans.push_back(span_of(*other));
  }
  return spans;
}

std::map<NodeIndex, std::vector<uint32_t>> Bookings::barred_cpus(const Demand& demand,
                                                                 Span span) const {
  const Reservation* own = demand.reservation;
  const bool is_confined = own != nullptr && !own->flexible;
  if (is_confined && !own->floats) span.to = std::min(span.to, own->end_time);
  std::map<NodeIndex, std::vector<uint32_t>> barred;
  for (const Reservation* reservation : of_cores_) {
    const bool is_own = reservation == own;
    if (is_own ? !is_confined || own->allows_any_node : !span_of(*reservation).overlaps(span))
      continue;
    for (const auto& [name, cores] : reservation->cores) {
      const auto node = inventory_.find_node(name);
      if (!node) continue;
      // Two reservations of cores lie side by side on a node, unless one of them is to overlap.
      const bool lies_beside = own != nullptr && !own->cores.empty() && !own->overlaps &&
                               !own->maintenance && !reservation->overlaps;
      if (!is_own && !lies_beside && !keeps_out(*reservation, own, *node)) continue;
      const NodeSpec& spec = *inventory_.nodes()[*node].spec;
      inventory_.spend(1 + spec.cpus / 8);
      for (uint32_t cpu = 0; cpu < spec.cpus; ++cpu) {
        if (std::ranges::binary_search(cores, cpu / cpus_per_core(spec)) != is_own)
          barred[*node].push_back(cpu);
      }
    }
  }
  for (auto& [node, cpus] : barred) sort_without_repeats(cpus);
  return barred;
}

bool Bookings::bars(const Demand& demand, NodeIndex node, Span span) const {
  if (reservations_.empty()) return false;
  return std::ranges::any_of(bars(demand.reservation, node),
                             [&](Span each) { return each.overlaps(span); });
}

Amounts Bookings::licenses_kept_from(const Demand& demand, Span span) const {
  Amounts kept;
  kept.counted.resize(inventory_.license_names().size());
  for (const auto& [name, reservation] : reservations_) {
    if (reservation.licenses.empty() || &reservation == demand.reservation ||
        !span_of(reservation).overlaps(span)) {
      continue;
    }
    Amounts unused = inventory_.licenses_in(reservation.licenses);
    for (const auto& [id, holding] : inventory_.holdings()) {
      if (reservation_of(*holding.job) == name) unused.add(holding.licenses, -1);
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
    if (reservation.floats && !reservation.has_fixed_end) continue;
    const bool begins = reservation.start_time > now && !reservation.floats;
    const UnixTime time = begins ? reservation.start_time : reservation.end_time;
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
