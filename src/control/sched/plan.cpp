#include "control/sched/plan.h"

#include <algorithm>

#include "control/sched/prediction.h"

namespace bulkhead::control::inline sched {

Length Plan::within_reservation(const Demand& demand, UnixTime start, Length length) {
  const Reservation* own = demand.reservation;
  if (own == nullptr || own->flexible) return length;
  const int64_t left = std::max<int64_t>(1, own->end_time - std::max(start, own->start_time));
  return {std::min(length.expected, left), std::min(length.limit, left)};
}

UnixTime Plan::end_of(const Holding& holding, UnixTime now) const {
  const Job& job = *holding.job;
  if (job.outcome) return now + 1;
  const uint32_t minutes = time_limit_of(job);
  const int64_t limit = minutes == kNoTimeLimit ? INT64_MAX : int64_t{minutes} * 60;
  const int64_t elapsed = elapsed_seconds(job, now);
  int64_t total =
      limit == INT64_MAX ? std::max(kUnlimitedSeconds, elapsed + kUnlimitedSeconds / 2) : limit;
  if (by_prediction_ && holding.predicted_seconds != 0) {
    total = std::min(total, corrected(holding.predicted_seconds, elapsed, limit));
  }
  UnixTime end = now + total - elapsed;
  if (holding.leaves_at != 0) end = std::min(end, holding.leaves_at);
  return std::max(end, now + 1);
}

Timeline& Plan::timeline_of(NodeIndex node, UnixTime now) {
  if (const auto found = timelines_.find(node); found != timelines_.end()) return found->second;
  const NodeStock& stock = inventory_.nodes()[node];
  std::vector<Timeline::Release> releases;
  releases.reserve(stock.tenants.size());
  for (const Tenant& tenant : stock.tenants) {
    releases.push_back({end_of(*tenant.holding, now), &tenant.held});
  }
  inventory_.spend(4 + 4 * releases.size());
  return timelines_.try_emplace(node, stock.free, std::move(releases)).first->second;
}

Timeline& Plan::license_timeline(UnixTime now) {
  if (licenses_) return *licenses_;
  std::vector<Timeline::Release> releases;
  for (const auto& [id, holding] : inventory_.holdings()) {
    if (!holding.licenses.counted.empty())
      releases.push_back({end_of(holding, now), &holding.licenses});
  }
  inventory_.spend(inventory_.holdings().size());
  return licenses_.emplace(inventory_.free_licenses(), std::move(releases));
}

bool Plan::has_licenses(const Demand& demand, UnixTime start, Length length, UnixTime now) {
  if (demand.licenses.counted.empty()) return true;
  Amounts room = inventory_.free_licenses();
  if (licenses_ || start > now) {
    const Amounts planned = license_timeline(now).least({start, start + length.expected});
    if (start > now) room = planned;
    room.lower_to(planned);
  }
  room.add(bookings_.licenses_kept_from(demand, {start, start + length.limit}), -1);
  return room.covers(demand.licenses);
}

bool Plan::bars(const Demand& demand, NodeIndex node, UnixTime now, Length length) const {
  const auto& places = inventory_.nodes()[node].places;
  const auto is_closed = [&](const auto& place) { return closed_.contains(place.first); };
  return bookings_.bars(demand, node, {now, now + within_reservation(demand, now, length).limit}) ||
         std::any_of(places.begin(), places.end(), is_closed);
}

void Plan::subtract_promises(NodeIndex node, Span span, Amounts& room) const {
  const auto promises = promises_.find(node);
  if (promises != promises_.end()) room.add(promises->second.least(span));
}

const Amounts* Plan::room_now(const Demand& demand, NodeIndex node, UnixTime now, Length length,
                              Amounts& scratch) const {
  if (bars(demand, node, now, length)) return nullptr;
  const NodeStock& stock = inventory_.nodes()[node];
  length = within_reservation(demand, now, length);
  const auto timeline = timelines_.find(node);
  if (timeline == timelines_.end()) return &stock.free;
  inventory_.spend(timeline->second.steps().size() / 4);
  scratch = timeline->second.least({now, now + length.expected});
  scratch.lower_to(stock.free);
  return &scratch;
}

bool Plan::allows(const Demand& demand, const Claims& claims, UnixTime now, Length length) const {
  Amounts scratch;
  return std::all_of(claims.begin(), claims.end(), [&](const Claim& claim) {
    const Amounts* room = room_now(demand, claim.node, now, length, scratch);
    return room != nullptr && room->covers(claim.held);
  });
}

std::optional<Claims> Plan::fit_now(const Demand& demand, UnixTime now, Length length) const {
  Amounts scratch;
  const auto room_of = [&](NodeIndex node) { return room_now(demand, node, now, length, scratch); };
  return fit(demand, {Horizon::kNow, room_of});
}

void Plan::promise(const Demand& demand, const Slot& slot, Length length, UnixTime now) {
  const Span span{slot.start, slot.start + within_reservation(demand, slot.start, length).expected};
  const bool wants_privacy =
      demand.request().exclusive_to_user || demand.partition->spec->exclusive_to_user;
  for (const Claim& claim : slot.claims) {
    const Amounts& usable = inventory_.nodes()[claim.node].usable;
    Amounts held = claim.held;
    // Amounts cannot tell users apart, so the node is left to run empty.
    if (wants_privacy) held.cpu_slots = usable.cpu_slots;
    timeline_of(claim.node, now).take(span, held);
    if (inventory_.config().preemption.by == PreemptBy::kNothing) continue;
    Amounts nothing;
    nothing.counted.resize(usable.counted.size());
    promises_.try_emplace(claim.node, nothing, std::vector<Timeline::Release>())
        .first->second.take(span, held);
  }
  if (!demand.licenses.counted.empty()) license_timeline(now).take(span, demand.licenses);
}

void Plan::take(const Demand& demand, const Claims& claims, Span span) {
  for (const Claim& claim : claims) {
    const auto timeline = timelines_.find(claim.node);
    if (timeline != timelines_.end()) timeline->second.take(span, claim.held);
    if (!first_ends_.empty()) first_ends_[claim.node] = 0;
  }
  if (licenses_ && !demand.licenses.counted.empty()) licenses_->take(span, demand.licenses);
}

bool reservations_allow(const Demand& demand, const Bookings& bookings, Span span) {
  span.to = span.from + Plan::within_reservation(demand, span.from, {1, span.to - span.from}).limit;
  const auto room_of = [&](NodeIndex node) {
    return bookings.bars(demand, node, span) ? nullptr : &demand.inventory->nodes()[node].usable;
  };
  return bookings.all().empty() || fit(demand, {Horizon::kLater, room_of}).has_value();
}

}  // namespace bulkhead::control::inline sched
