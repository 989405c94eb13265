#include "control/sched/plan.h"

#include <algorithm>

#include "control/sched/cpu_limits.h"
#include "control/sched/start_bound.h"

namespace bulkhead::control::inline sched {
namespace {

// After this many times at which the amounts add up but no choice of nodes does, the search takes
// ever longer strides.
constexpr size_t kPatientTries = 8;

struct CapacityChange : Sums {
  UnixTime time;
};

void add_gpu_changes(const std::vector<Level>& levels, std::vector<CapacityChange>& changes) {
  int64_t before = 0;
  for (const Level& level : levels) {
    const int64_t gpus = level.value;
    if (gpus != before) changes.push_back({{0, 0, gpus - before}, level.from});
    before = gpus;
  }
}

std::vector<NodeIndex> those_before(UnixTime time, const std::vector<NodeIndex>& nodes,
                                    const std::vector<UnixTime>& times) {
  std::vector<NodeIndex> earlier;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (times[i] < time) earlier.push_back(nodes[i]);
  }
  return earlier;
}

}  // namespace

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
  if (Timeline* drawn = find_in(timelines_, node)) return *drawn;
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

bool Plan::is_closed(NodeIndex node) const {
  const auto is_shut = [&](const auto& place) { return closed_.contains(place.first); };
  return !closed_.empty() && std::ranges::any_of(inventory_.nodes()[node].places, is_shut);
}

bool Plan::bars(const Demand& demand, NodeIndex node, UnixTime now, Length length) const {
  return bookings_.bars(demand, node,
                        {now, now + within_reservation(demand.reservation, now, length).limit}) ||
         is_closed(node);
}

void Plan::subtract_promises(NodeIndex node, Span span, Amounts& room) const {
  if (const Timeline* promised = find_in(promises_, node)) room.add(promised->least(span));
}

const Amounts* Plan::room_now(const Demand& demand, NodeIndex node, UnixTime now, Length length,
                              Amounts& scratch) const {
  if (bars(demand, node, now, length)) return nullptr;
  const NodeStock& stock = inventory_.nodes()[node];
  length = within_reservation(demand.reservation, now, length);
  const auto timeline = timelines_.find(node);
  if (timeline == timelines_.end()) return &stock.free;
  inventory_.spend(timeline->second.steps().size() / 4);
  scratch = timeline->second.least({now, now + length.expected});
  scratch.lower_to(stock.free);
  return &scratch;
}

bool Plan::allows(const Demand& demand, const Claims& claims, UnixTime now, Length length) const {
  Amounts scratch;
  return std::ranges::all_of(claims, [&](const Claim& claim) {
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
  const Span span{slot.start,
                  slot.start + within_reservation(demand.reservation, slot.start, length).expected};
  const bool wants_privacy =
      demand.request().exclusive_to_user || demand.partition->spec->exclusive_to_user;
  for (const Claim& claim : slot.claims) {
    const Amounts& usable = inventory_.nodes()[claim.node].usable;
    Amounts held = claim.held;
    held.cpu_slots += idle_barred_slots(demand, claim.node);  // or they would seem to be spare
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
    if (Timeline* timeline = find_in(timelines_, claim.node)) timeline->take(span, claim.held);
    if (!first_ends_.empty()) first_ends_[claim.node] = 0;
  }
  if (licenses_ && !demand.licenses.counted.empty()) licenses_->take(span, demand.licenses);
}

bool reservations_allow(const Demand& demand, const Bookings& bookings, Span span) {
  span.to =
      span.from + within_reservation(demand.reservation, span.from, {1, span.to - span.from}).limit;
  const auto room_of = [&](NodeIndex node) {
    return bookings.bars(demand, node, span) ? nullptr : &demand.inventory->nodes()[node].usable;
  };
  return bookings.all().empty() || fits(demand, {Horizon::kLater, room_of});
}

// Saves drawing the timelines of most nodes of a large, busy cluster.
bool Plan::is_full_until(const Demand& demand, NodeIndex node, UnixTime time, UnixTime now) {
  if (time == kEndOfTime) return false;
  if (first_ends_.empty()) first_ends_.resize(inventory_.nodes().size());
  const NodeStock& stock = inventory_.nodes()[node];
  UnixTime& first_end = first_ends_[node];
  if (first_end == 0) {
    first_end = kEndOfTime;
    for (const Tenant& tenant : stock.tenants)
      first_end = std::min(first_end, end_of(*tenant.holding, now));
    inventory_.spend(stock.tenants.size());
  }
  return first_end > time &&
         (stock.free.cpu_slots <= 0 ||
          NodeOffer(demand, node, stock.usable).capacity(stock.free).tasks == 0);
}

// For each time of starting, how many tasks or GPUs the job could have on the node. Empty if it
// never has any.
std::vector<Level> Plan::capacity_over_time(const Demand& demand, NodeIndex node,
                                            uint32_t Capacity::*measure, UnixTime not_before,
                                            Length length, UnixTime now) {
  const NodeStock& stock = inventory_.nodes()[node];
  const NodeOffer offer(demand, node, stock.usable);
  const auto is_met = [&](const auto& each) { return satisfies(each, stock.spec->features); };
  inventory_.spend(2);
  if (!demand.is_served_by(stock) || offer.capacity(stock.usable).tasks == 0 ||
      !offer.is_suitable() || std::ranges::none_of(demand.constraint.alternatives, is_met)) {
    return {};
  }
  const Timeline& timeline = timeline_of(node, now);
  const uint32_t enough =
      measure == &Capacity::gpus ? demand.gpus.total : std::max(1U, demand.request().tasks);
  const int64_t barred = idle_barred_slots(demand, node);
  const auto capacity_in = [&](const Amounts& room) {
    if (barred == 0) return offer.capacity(room);
    Amounts open = room;
    open.cpu_slots -= barred;
    return offer.capacity(open);
  };
  std::vector<Level> levels;
  for (size_t i = timeline.step_at(not_before); i < timeline.steps().size(); ++i) {
    const Timeline::Step& step = timeline.steps()[i];
    const uint32_t amount = std::min(capacity_in(step.room).*measure, enough);
    if (!levels.empty() && levels.back().value == amount) continue;
    levels.push_back({std::max(step.from, not_before), amount});
  }
  inventory_.spend(4 + timeline.steps().size());
  for (Span bar : bookings_.bars(demand.reservation, node)) {
    bar.from -= length.limit - length.expected;
    zero_out(levels, bar);
  }
  return lowest_ahead(levels, length.expected);
}

std::optional<Slot> Plan::earliest_nodes(const Demand& demand, UnixTime not_before, Length length,
                                         UnixTime now, const std::vector<NodeIndex>& among) {
  const NodeRange range = node_range(demand);
  const Sums needed{range.least, std::max(demand.request().tasks, range.least), demand.gpus.total};
  std::vector<CapacityChange> changes;
  std::vector<NodeIndex> candidates;
  std::vector<UnixTime> first_chances;  // of each candidate
  StartBound bound(demand, range, needed);
  inventory_.spend(among.size() / 4);
  for (const NodeIndex node : among) {
    if (is_full_until(demand, node, bound.time(), now)) continue;
    const std::vector<Level> levels =
        capacity_over_time(demand, node, &Capacity::tasks, not_before, length, now);
    if (needed.gpus != 0) {
      add_gpu_changes(capacity_over_time(demand, node, &Capacity::gpus, not_before, length, now),
                      changes);
    }
    int64_t before = 0;
    for (const Level& level : levels) {
      if (level.from > bound.time()) break;
      const int64_t tasks = range.most == 1 && level.value < needed.tasks ? 0 : level.value;
      if (tasks == before) continue;
      changes.push_back({{(tasks > 0) - (before > 0), tasks - before}, level.from});
      if (candidates.empty() || candidates.back() != node) {
        candidates.push_back(node);
        first_chances.push_back(level.from);
      }
      bound.see(level, &level == &levels.back());
      before = tasks;
    }
    if (bound.time() == not_before) break;
  }
  inventory_.spend(2 * changes.size());
  std::ranges::sort(changes, {}, &CapacityChange::time);

  Sums sums;
  size_t chances = 0;
  size_t next_try = 0;
  for (size_t i = 0; i < changes.size(); ++i) {
    sums.nodes += changes[i].nodes;
    sums.tasks += changes[i].tasks;
    sums.gpus += changes[i].gpus;
    const UnixTime start = changes[i].time;
    const bool is_last = i + 1 == changes.size();
    if (!is_last && changes[i + 1].time == start) continue;
    if (sums.nodes < needed.nodes || sums.tasks < needed.tasks || sums.gpus < needed.gpus) continue;
    if (chances++ < next_try && !is_last && start != bound.time()) continue;
    next_try = chances < kPatientTries ? chances : 2 * chances;
    Amounts scratch;
    const auto room_of = [&](NodeIndex node) -> const Amounts* {
      if (bookings_.bars(demand, node, {start, start + length.limit})) return nullptr;
      scratch = timeline_of(node, now).least({start, start + length.expected});
      scratch.cpu_slots -= idle_barred_slots(demand, node);
      return &scratch;
    };
    if (auto claims = fit(demand, {Horizon::kLater, room_of, &candidates}))
      return Slot{start, std::move(*claims), those_before(start, candidates, first_chances)};
  }
  return std::nullopt;
}

std::optional<UnixTime> Plan::earliest_licenses(const Demand& demand, UnixTime not_before,
                                                Length length, UnixTime now) {
  if (demand.licenses.counted.empty()) return not_before;
  std::set<UnixTime> times{not_before};
  for (const Timeline::Step& step : license_timeline(now).steps()) times.insert(step.from);
  for (const auto& [name, reservation] : bookings_.all()) times.insert(reservation.end_time);
  inventory_.spend(4 * times.size());
  const auto found = std::find_if(times.find(not_before), times.end(), [&](UnixTime start) {
    return has_licenses(demand, start, length, now);
  });
  return found != times.end() ? std::optional(*found) : std::nullopt;
}

std::optional<Slot> Plan::earliest(const Demand& demand, UnixTime not_before, Length length,
                                   UnixTime now, const std::vector<NodeIndex>* among) {
  if (among == nullptr) among = &demand.partition->nodes;
  length = within_reservation(demand.reservation, not_before, length);
  for (size_t tries = 0; tries < kPatientTries; ++tries) {
    const auto licensed = earliest_licenses(demand, not_before, length, now);
    auto slot = licensed ? earliest_nodes(demand, *licensed, length, now, *among) : std::nullopt;
    if (!slot) break;
    const Reservation* own = demand.reservation;
    if (own != nullptr && !own->flexible && slot->start >= own->end_time) break;
    if (has_licenses(demand, slot->start, length, now)) return slot;
    not_before = slot->start;
  }
  return std::nullopt;
}

}  // namespace bulkhead::control::inline sched
