#include "control/sched/placer.h"

#include <algorithm>
#include <utility>

#include "control/sched/start_terms.h"

namespace bulkhead::control::inline sched {
namespace {

constexpr uint64_t kEffortOfStart = 200;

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

Trial Placer::try_to_start(const Trier& trier, bool may_have_room) {
  Group& group = trier.group;
  if (!group.companions.empty()) return {try_together(trier)};
  std::vector<size_t> short_of_room;
  for (size_t i = 0; i < group.prospects.size(); ++i) {
    Prospect& prospect = group.prospects[i];
    const bool is_drawn_in = prospect.demand.is_drawn_in;
    if (is_drawn_in && !is_active(*prospect.demand.reservation, now_)) continue;
    group.reason = limit_objection(site_, prospect.demand);
    if (!group.reason.is_none()) continue;
    openings_.note_reserved_cores(prospect);
    if (const Try result = may_have_room ? try_in(trier, prospect) : Try::kWaits;
        result != Try::kWaits)
      return {result, i};
    if (group.reason.is_none() && !is_drawn_in) short_of_room.push_back(i);
  }
  if (short_of_room.empty()) return {Try::kWaits};
  for (size_t i = 0; may_have_room && i < short_of_room.size(); ++i) {
    const Try result = try_preemption(trier, group.prospects[short_of_room[i]].demand, 0);
    if (result != Try::kWaits) return {result, short_of_room[i]};
  }
  return {Try::kLacksRoom, short_of_room.front()};
}

// Sets the group's reason only if a limit objects.
Try Placer::try_in(const Trier& trier, Prospect& prospect) {
  const Demand& demand = prospect.demand;
  const std::optional<Opening> opening = openings_.find(prospect);
  if (!opening) return Try::kWaits;
  if (!protection_.is_planned()) return Try::kNeedsPlan;
  std::vector<NodeShare> shares = allocate(demand, opening->claims);
  trier.group.reason = objection_to(demand, shares, 0);
  if (!trier.group.reason.is_none() && settle_for_fewer_gpus(prospect)) {
    trier.group.reason = {};
    return try_in(trier, prospect);
  }
  if (!trier.group.reason.is_none()) return Try::kWaits;
  start(trier, demand, *opening, std::move(shares));
  return Try::kStarted;
}

Try Placer::try_together(const Trier& trier) {
  Group& group = trier.group;
  group.reason = joint_objection(site_, group);
  if (!group.reason.is_none()) return Try::kWaits;
  auto seats = seat_components(group, [&](Prospect& it) { return openings_.find_seat(it, false); });
  if (seats.empty() && site_.config.preemption.by != PreemptBy::kNothing)
    seats = seat_components(group, [&](Prospect& it) { return openings_.find_seat(it, true); });
  if (seats.empty()) return Try::kLacksRoom;
  if (!protection_.is_planned()) return Try::kNeedsPlan;
  group.reason = joint_objection(site_, seats);
  if (!group.reason.is_none())
    return settle_for_fewer_gpus(group) ? try_together(trier) : Try::kWaits;
  const bool must_wait = std::ranges::any_of(seats, [](auto& it) { return it.room.must_wait; });
  for (const Seat& seat : seats) {
    // Suspensions wait until the jobs that have to leave have left.
    if (seat.room.must_wait != must_wait) continue;
    for (const Victim& victim : seat.room.victims) trier.dispatcher.preempt(victim, trier.job);
  }
  if (must_wait) {
    protection_.note_promise(now_);
    promise_together(site_, plan_, {now_, std::move(seats)}, now_);
    group.reason = WaitKind::kResources;
    return Try::kAwaitsVictims;
  }
  std::vector<Placement> all;
  JobId job = trier.job;
  for (auto& [demand, minutes, room] : seats)
    all.push_back(take(job++, *demand, {std::move(room.claims), minutes}, std::move(room.shares)));
  Placement leader = all.front();
  leader.companions.assign(all.begin() + 1, all.end());
  trier.dispatcher.start(std::move(leader));
  return Try::kStarted;
}

// Whole nodes or cores can be more than the job asked for.
WaitReason Placer::objection_to(const Demand& demand, const std::vector<NodeShare>& shares,
                                uint32_t alongside) const {
  if (!site_.config.enforcement.limits) return {};
  const Partition& partition = *demand.partition->spec;
  const Tres tres = with_billing(allocated_tres(demand.request(), shares), partition, site_.config);
  return site_.accounts.objection(*demand.spec, partition, tres, alongside, shares);
}

// Nobody is preempted for a job that a promise or a limit would then keep from starting.
Try Placer::try_preemption(const Trier& trier, const Demand& demand, uint32_t alongside) {
  if (site_.config.preemption.by == PreemptBy::kNothing) return Try::kWaits;
  const uint32_t minutes = minutes_for(site_, demand, now_);
  const Length length = openings_.length_for(demand, minutes);
  if (!plan_.has_licenses(demand, now_, length, now_)) return Try::kWaits;
  auto preemption = plan_preemption(site_, plan_, demand, now_, length);
  if (!preemption || !objection_to(demand, preemption->shares, alongside).is_none())
    return Try::kWaits;
  if (!protection_.is_planned()) return Try::kNeedsPlan;
  if (alongside > 0 && !preemption->must_wait) return Try::kWaits;
  for (const Victim& victim : preemption->victims) trier.dispatcher.preempt(victim, trier.job);
  if (preemption->must_wait) {
    protection_.note_promise(now_);
    plan_.promise(demand, {now_, std::move(preemption->claims)}, length, now_);
    return Try::kAwaitsVictims;
  }
  start(trier, demand, {std::move(preemption->claims), minutes}, std::move(preemption->shares));
  return Try::kStarted;
}

void Placer::start(const Trier& trier, const Demand& demand, const Opening& opening,
                   std::vector<NodeShare> shares) {
  trier.dispatcher.start(take(trier.job, demand, opening, std::move(shares)));
}

Placement Placer::take(JobId job, const Demand& demand, const Opening& opening,
                       std::vector<NodeShare> shares) {
  site_.inventory.spend(kEffortOfStart + 20 * shares.size());
  if (protection_.has_promises()) {
    plan_.take(demand, opening.claims,
               {now_, now_ + openings_.length_for(demand, opening.minutes).expected});
  }
  return {job, grant(demand, std::move(shares), opening.minutes), protection_.has_promises(),
          demand.spec};
}

}  // namespace bulkhead::control::inline sched
