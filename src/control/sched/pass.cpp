#include "control/sched/pass.h"

#include <algorithm>
#include <utility>

namespace bulkhead::control::inline sched {
namespace {

constexpr uint64_t kEffortOfTurn = 10;
constexpr uint64_t kEffortOfStart = 200;
constexpr uint32_t kMostPreemptorsOfGroup = 256;

uint32_t count_waiting(const Group& group, const Dispatcher& dispatcher) {
  uint32_t count = 0;
  for (auto rank = group.jobs.begin(); rank != group.jobs.end() && count < kMostPreemptorsOfGroup;
       ++rank) {
    count += dispatcher.waiting_tasks(rank->job);
  }
  return std::min(count, kMostPreemptorsOfGroup);
}

WaitReason reservation_reason(const SiteView& site, const Demand& demand, Span span) {
  if (demand.reservation != nullptr) return WaitKind::kReservation;
  for (const auto& [name, reservation] : site.bookings.all()) {
    if (reservation.maintenance && span.overlaps(span_of(reservation)))
      return WaitKind::kMaintenance;
  }
  return WaitKind::kNodesReserved;
}

// On fewer nodes it has fewer GPUs, which a limit may allow. False if it has tried that.
bool settle_for_fewer_gpus(Prospect& prospect) {
  if (prospect.preferred) prospect.preferred->keeps_tasks_by_gpus = false;
  return std::exchange(prospect.demand.keeps_tasks_by_gpus, false);
}

bool settle_for_fewer_gpus(Group& group) {
  bool did = false;
  for (Prospect& prospect : group.prospects) did |= settle_for_fewer_gpus(prospect);
  for (Group& companion : group.companions) did |= settle_for_fewer_gpus(companion);
  return did;
}

}  // namespace

bool Pass::step(Dispatcher& dispatcher, UnixTime now) {
  now_ = std::max(now_, now);
  site_.inventory.spend(kEffortOfTurn);
  if (lineup_.rank_more()) return true;
  if (preemptors_) {
    serve_next_preemptor(dispatcher);
    return true;
  }
  if (turn_ && !turn_->group->jobs.contains(turn_->rank)) {
    lineup_.add_first(std::exchange(turn_, std::nullopt)->group);
  }
  if (!turn_ && !lineup_.has_only_followers()) turn_ = lineup_.next();
  if (!turn_) return false;
  if (dispatcher.holds_back(*turn_->group->shape)) {
    turn_.reset();
    return true;
  }
  const Try result = turn_->follows ? Try::kWaits : try_to_start(*turn_, dispatcher);
  if (result == Try::kNeedsPlan) {
    promise(unpromised_.front());
    unpromised_.pop_front();
    return true;
  }
  if (result == Try::kStarted) lineup_.add_first(turn_->group);
  if (result == Try::kWaits) protect_group(*turn_, dispatcher);
  turn_.reset();
  return true;
}

// Without backfill, a job behind a waiting one need not be looked at, unless a limit or a
// reservation might be the better reason to give.
bool Pass::is_shut_out(Group& group) const {
  const Demand& demand = group.prospects.front().demand;
  if (!plan_.is_closed(*demand.partition) || group.prospects.size() > 1 ||
      site_.config.enforcement.limits || !site_.bookings.all().empty())
    return false;
  group.reason = WaitKind::kPriority;
  group.behind = first_to_wait_.at({demand.partition, nullptr});
  return true;
}

Pass::Try Pass::try_to_start(const Turn& turn, Dispatcher& dispatcher) {
  Group& group = *turn.group;
  if (is_shut_out(group)) return Try::kWaits;
  if (!group.companions.empty()) return try_together(turn, dispatcher);
  std::vector<size_t> short_of_room;
  for (size_t i = 0; i < group.prospects.size(); ++i) {
    Prospect& prospect = group.prospects[i];
    const bool is_drawn_in = prospect.demand.is_drawn_in;
    if (is_drawn_in && !is_active(*prospect.demand.reservation, now_)) continue;
    group.reason = limit_objection(site_, prospect.demand);
    if (!group.reason.is_none()) continue;
    openings_.note_reserved_cores(prospect);
    const Try result = try_in(turn, prospect, dispatcher);
    if (result != Try::kWaits) {
      group.reason = result == Try::kStarted ? WaitKind::kNone : WaitKind::kPriority;
      return result;
    }
    if (group.reason.is_none() && !is_drawn_in) short_of_room.push_back(i);
  }
  if (short_of_room.empty()) return Try::kWaits;
  for (const size_t i : short_of_room) {
    const Demand& demand = group.prospects[i].demand;
    const Try result = try_preemption(turn, demand, 0, dispatcher);
    if (result == Try::kWaits) continue;
    group.reason = result == Try::kStarted ? WaitKind::kNone : WaitKind::kResources;
    if (result == Try::kAwaitsVictims) {
      group.behind = turn.rank.job;
      preemptors_ = {turn, &demand, 1, count_waiting(group, dispatcher)};
    }
    return result;
  }
  note_wait(turn, short_of_room.front());
  return Try::kWaits;
}

// Sets the group's reason only if a limit objects.
Pass::Try Pass::try_in(const Turn& turn, Prospect& prospect, Dispatcher& dispatcher) {
  const Demand& demand = prospect.demand;
  const std::optional<Opening> opening = openings_.find(prospect);
  if (!opening) return Try::kWaits;
  if (!unpromised_.empty()) return Try::kNeedsPlan;
  std::vector<NodeShare> shares = allocate(demand, opening->claims);
  turn.group->reason = objection_to(demand, shares, 0);
  if (!turn.group->reason.is_none() && settle_for_fewer_gpus(prospect)) {
    turn.group->reason = {};
    return try_in(turn, prospect, dispatcher);
  }
  if (!turn.group->reason.is_none()) return Try::kWaits;
  start(turn, demand, *opening, std::move(shares), dispatcher);
  return Try::kStarted;
}

Pass::Try Pass::try_together(const Turn& turn, Dispatcher& dispatcher) {
  Group& group = *turn.group;
  group.reason = joint_objection(site_, group);
  if (!group.reason.is_none()) return Try::kWaits;
  auto seats = seat_components(group, [&](Prospect& it) { return openings_.find_seat(it, false); });
  if (seats.empty() && site_.config.preemption.by != PreemptBy::kNothing)
    seats = seat_components(group, [&](Prospect& it) { return openings_.find_seat(it, true); });
  if (seats.empty()) {
    note_wait(turn, 0);
    return Try::kWaits;
  }
  if (!unpromised_.empty()) return Try::kNeedsPlan;
  group.reason = joint_objection(site_, seats);
  if (!group.reason.is_none())
    return settle_for_fewer_gpus(group) ? try_together(turn, dispatcher) : Try::kWaits;
  const bool must_wait = std::ranges::any_of(seats, [](auto& it) { return it.room.must_wait; });
  for (const Seat& seat : seats) {
    // Suspensions wait until the jobs that have to leave have left.
    if (seat.room.must_wait != must_wait) continue;
    for (const Victim& victim : seat.room.victims) dispatcher.preempt(victim, turn.rank.job);
  }
  if (must_wait) {
    has_promises_ = true;
    promise_together(site_, plan_, {now_, std::move(seats)}, now_);
    group.reason = WaitKind::kResources;
    return Try::kAwaitsVictims;
  }
  std::vector<Placement> all;
  JobId job = turn.rank.job;
  for (auto& [demand, minutes, room] : seats)
    all.push_back(take(job++, *demand, {std::move(room.claims), minutes}, std::move(room.shares)));
  Placement leader = all.front();
  leader.companions.assign(all.begin() + 1, all.end());
  dispatcher.start(std::move(leader));
  return Try::kStarted;
}

// Whole nodes or cores can be more than the job asked for.
WaitReason Pass::objection_to(const Demand& demand, const std::vector<NodeShare>& shares,
                              uint32_t alongside) const {
  if (!site_.config.enforcement.limits) return {};
  const Partition& partition = *demand.partition->spec;
  const Tres tres = with_billing(allocated_tres(demand.request(), shares), partition, site_.config);
  return site_.accounts.objection(*demand.spec, partition, tres, alongside, shares);
}

// Nobody is preempted for a job that a promise or a limit would then keep from starting.
Pass::Try Pass::try_preemption(const Turn& turn, const Demand& demand, uint32_t alongside,
                               Dispatcher& dispatcher) {
  if (site_.config.preemption.by == PreemptBy::kNothing) return Try::kWaits;
  const uint32_t minutes = minutes_for(site_, demand, now_);
  const Length length = openings_.length_for(demand, minutes);
  if (!plan_.has_licenses(demand, now_, length, now_)) return Try::kWaits;
  auto preemption = plan_preemption(site_, plan_, demand, now_, length);
  if (!preemption || !objection_to(demand, preemption->shares, alongside).is_none())
    return Try::kWaits;
  if (!unpromised_.empty()) return Try::kNeedsPlan;
  if (alongside > 0 && !preemption->must_wait) return Try::kWaits;
  for (const Victim& victim : preemption->victims) dispatcher.preempt(victim, turn.rank.job);
  if (preemption->must_wait) {
    has_promises_ = true;
    plan_.promise(demand, {now_, std::move(preemption->claims)}, length, now_);
    return Try::kAwaitsVictims;
  }
  start(turn, demand, {std::move(preemption->claims), minutes}, std::move(preemption->shares),
        dispatcher);
  return Try::kStarted;
}

void Pass::serve_next_preemptor(Dispatcher& dispatcher) {
  auto& [turn, demand, served, waiting] = *preemptors_;
  if (served >= waiting || dispatcher.holds_back(*turn.group->shape) ||
      !turn.group->jobs.contains(turn.rank) ||
      try_preemption(turn, *demand, served++, dispatcher) != Try::kAwaitsVictims) {
    preemptors_.reset();
  }
}

void Pass::start(const Turn& turn, const Demand& demand, const Opening& opening,
                 std::vector<NodeShare> shares, Dispatcher& dispatcher) {
  dispatcher.start(take(turn.rank.job, demand, opening, std::move(shares)));
}

Placement Pass::take(JobId job, const Demand& demand, const Opening& opening,
                     std::vector<NodeShare> shares) {
  site_.inventory.spend(kEffortOfStart + 20 * shares.size());
  if (has_promises_) {
    plan_.take(demand, opening.claims,
               {now_, now_ + openings_.length_for(demand, opening.minutes).expected});
  }
  return {job, grant(demand, std::move(shares), opening.minutes), has_promises_, demand.spec};
}

void Pass::note_wait(const Turn& turn, size_t prospect) {
  Group& group = *turn.group;
  const Demand& demand = group.prospects[prospect].demand;
  const uint32_t least = demand.spec->least_minutes;
  const Length length =
      openings_.length_for(demand, least != 0 ? least : minutes_for(site_, demand, now_));
  const Span span{now_, now_ + length.limit};
  Protected& wait = waits_[&group] = {turn.group, prospect, false, turn.precedence.overdue};
  if (!reservations_allow(demand, site_.bookings, span)) {
    group.reason = reservation_reason(site_, demand, span);
  } else if (!plan_.has_licenses(demand, now_, length, now_)) {
    group.reason = WaitKind::kLicenses;
    wait.for_licenses_only = true;
  } else {
    group.behind = first_to_wait_.try_emplace({demand.partition, demand.reservation}, turn.rank.job)
                       .first->second;
    group.reason = group.behind == turn.rank.job ? WaitKind::kResources : WaitKind::kPriority;
    const bool blocks =
        site_.config.backfill.kind == BackfillKind::kNone && demand.reservation == nullptr;
    if (!blocks) return;
    plan_.close(*demand.partition);
    for (const Group& companion : group.companions) {
      const PartitionStock* other = companion.prospects.front().demand.partition;
      first_to_wait_.try_emplace({other, nullptr}, turn.rank.job);
      plan_.close(*other);
    }
  }
}

void Pass::protect_group(const Turn& turn, const Dispatcher& dispatcher) {
  const BackfillPolicy& policy = site_.config.backfill;
  const auto wait = waits_.find(turn.group.get());
  if (wait == waits_.end() || policy.kind == BackfillKind::kNone) return;
  const Demand& demand = turn.group->prospects[wait->second.prospect].demand;
  if (!site_.accounts.rules_of(demand.spec->qos).reserves) return;
  // The plan has only amounts, so it would promise the job cores that are not its reservation's.
  if (demand.reservation != nullptr && !demand.reservation->cores.empty()) return;
  const uint32_t depth = policy.predicts() ? kPredictiveDepth : policy.depth;
  uint32_t& of_user = protected_of_user_[demand.spec->uid];
  uint32_t& in_partition = protected_in_partition_[demand.partition];
  const auto has_place = [&] {
    // The first in each partition always has one, or a busy partition could starve another.
    return in_partition == 0 ||
           (protected_jobs_ < depth &&
            (policy.depth_per_user == 0 || of_user < policy.depth_per_user) &&
            (policy.depth_per_partition == 0 || in_partition < policy.depth_per_partition));
  };
  // Nothing can be foreseen behind a job without a time limit.
  const bool is_alone = minutes_for(site_, demand, now_) == kNoTimeLimit;
  const uint32_t tasks =
      is_alone ? 1 : std::min(dispatcher.waiting_tasks(turn.rank.job), kMostPlannedTasks);
  for (uint32_t task = 0; task < tasks && has_place(); ++task) {
    unpromised_.push_back(wait->second);
    ++protected_jobs_;
    ++of_user;
    // A job that waits for a license does not stand in for one that waits for nodes.
    if (!wait->second.for_licenses_only) ++in_partition;
    if (wait->second.for_licenses_only && protected_jobs_ >= depth) return;
  }
  if (!is_alone && has_place()) lineup_.add_follower(turn);
}

void Pass::promise(const Protected& job) {
  // Predictions can be wrong again and again, and an overdue job must not pay for that.
  if (!std::exchange(has_promises_, true) && job.overdue) plan_.trust_limits_only();
  const Demand& demand = job.group->prospects[job.prospect].demand;
  const Length length = openings_.length_for(demand, minutes_for(site_, demand, now_));
  if (job.for_licenses_only) {
    const auto start = plan_.earliest_licenses(demand, now_, length, now_);
    if (start) plan_.promise(demand, {*start, {}}, length, now_);
  } else if (!job.group->companions.empty()) {
    const auto joint = earliest_together(site_, plan_, *job.group, now_, now_);
    if (joint) promise_together(site_, plan_, *joint, now_);
  } else if (const auto slot = plan_.earliest(demand, now_, length, now_)) {
    plan_.promise(demand, *slot, length, now_);
  }
}

}  // namespace bulkhead::control::inline sched
