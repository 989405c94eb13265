#include "control/sched/pass.h"

#include <algorithm>
#include <utility>

#include "control/sched/start_terms.h"

namespace bulkhead::control::inline sched {
namespace {

constexpr uint64_t kEffortOfTurn = 4;
constexpr uint32_t kMostPreemptorsOfShape = 256;
constexpr size_t kMostFailures = 4096;
constexpr size_t kMostKeptGroups = 512;  // of some kB each
// Time alone changes a plan but slowly: a reservation floats, or a deadline nears.
constexpr UnixTime kPassLifetime = 30;

// The tasks of the entry's shape, among the next few jobs of its lane.
uint32_t count_alike(const Lane& lane, const Entry& first, const Dispatcher& dispatcher) {
  uint32_t count = 0;
  uint32_t looks = 0;
  lane.find_from(first.rank, [&](const Entry& entry) {
    if (entry.shape == first.shape) count += dispatcher.waiting_tasks(entry.rank.job);
    return count >= kMostPreemptorsOfShape || ++looks > 16 * kMostPreemptorsOfShape;
  });
  return std::min(count, kMostPreemptorsOfShape);
}

}  // namespace

Pass::Pass(const SiteView& site, const Queue& queue, Reasons& reasons, LastSlots& last_slots,
           Pass* previous, UnixTime now)
    : site_(site),
      queue_(queue),
      reasons_(reasons),
      now_(now),
      protection_(site, plan_, last_slots, now_) {
  if (previous != nullptr) earlier_failures_ = std::move(previous->failures_);
}

// A reservation may float, and what is left of it shrinks.
void Pass::move_on_to(UnixTime now) {
  if (now <= now_) return;
  now_ = now;
  if (site_.bookings.all().empty()) return;
  rooms_.clear();
  unplanned_rooms_.clear();
}

bool Pass::step(Dispatcher& dispatcher, UnixTime now) {
  move_on_to(now);
  site_.inventory.spend(kEffortOfTurn);
  if (lineup_.rank_more()) return true;
  is_planning_ &= !protection_.is_planned();
  if (is_planning_) {
    protection_.promise_next();
    rooms_.note_change();
  } else if (preemptors_) {
    serve_next_preemptor(dispatcher);
  } else if (const auto next = lineup_.next()) {
    const auto& [turn, entry] = *next;
    if (dispatcher.holds_back(*turn.lane->traits.owner)) return true;
    const bool has_turn =
        turn.is_alone || turn.precedence.overdue || lets_through(sieve_for(*turn.lane), entry);
    if (!has_turn || take_turn(turn, entry, dispatcher)) go_on(turn, entry);
  } else {
    earlier_failures_.clear();
    return false;
  }
  return true;
}

// Whether its next job would be neither protected nor the first to wait.
bool Pass::has_no_claim(const Lane& lane) const {
  const JobSpec& owner = *lane.traits.owner;
  const auto is_taken = [&](const PartitionStock* partition) {
    return first_to_wait_.contains({partition, nullptr}) &&
           !protection_.has_place(owner.uid, partition);
  };
  return (owner.reservation.empty() &&
          std::ranges::all_of(queue_.standing_of(lane).partitions, is_taken)) ||
         lanes_without_claim_.contains(lane.id);
}

Pass::Sieve Pass::sieve_for(const Lane& lane) const {
  return {lane, has_no_claim(lane), lanes_without_place_.contains(lane.id), bars_.of(lane)};
}

// Whether such a job might start, get a planned start, or be the first to wait.
bool Pass::deserves_turn(const Sieve& sieve, const NodeChoice* nodes, const JobSize& size) {
  if (!sieve.needs_room &&
      (!sieve.needs_leave || reasons_.reservations_may_allow(nodes, size, now_)))
    return true;
  return rooms_.may_hold(nodes, size, now_, sieve.lane.traits.owner.get());
}

bool Pass::lets_through(const Sieve& sieve, const Entry& entry) {
  if (queue_.is_hopeless(entry) || LimitBars::stop(sieve.bars, entry.size) ||
      !deserves_turn(sieve, entry.nodes, entry.size) ||
      (!sieve.needs_room && has_met_hopeless_ && !reasons_.may_ever_fit(entry, now_)))
    return false;
  const Failure* failure = find_in(failures_, Shape(sieve.lane.id, entry.shape));
  return failure == nullptr || (failure->wait.group && !sieve.needs_room);
}

void Pass::go_on(const Turn& turn, const Entry& entry) {
  const Lane& lane = *turn.lane;
  if (turn.is_alone || lane.size() < 2) return;
  const Sieve sieve = sieve_for(lane);
  if ((lane.is_uniform() && !lets_through(sieve, entry)) ||
      LimitBars::stop(sieve.bars, lane.least_size()) ||
      !deserves_turn(sieve, lane.nodes(), lane.least_size()))
    return;
  lineup_.go_on(turn, [&](const Entry& each) { return lets_through(sieve, each); });
}

std::shared_ptr<Group> Pass::group_of(const Shape& shape, const Entry& entry) {
  if (!last_group_.second || last_group_.first != shape) {
    const Failure* earlier = find_in(earlier_failures_, shape);
    last_group_ = {shape,
                   earlier != nullptr && earlier->group ? earlier->group : queue_.group_of(entry)};
  }
  find_prospects(site_, *last_group_.second);
  return last_group_.second;
}

bool Pass::take_turn(const Turn& turn, const Entry& entry, Dispatcher& dispatcher) {
  const Shape shape(turn.lane->id, entry.shape);
  const bool is_within_depth = protection_.has_depth_left();
  if (const Failure* failure = find_in(failures_, shape)) {
    const bool claims = failure->wait.group && protect(turn, failure->wait, dispatcher);
    note_finding(turn, failure->reason, claims, is_within_depth);
    return true;
  }
  Wait wait{group_of(shape, entry), 0, false, turn.precedence.overdue};
  Group& group = *wait.group;
  Trial trial{Try::kWaits};
  if (group.prospects.empty()) {
    queue_.note_hopeless(turn.rank.job);
    has_met_hopeless_ = true;
  } else {
    const bool may_have_room = !has_lacked_room_ || rooms_.may_hold(entry.nodes, entry.size, now_);
    trial = placer_.try_to_start({turn.rank.job, group, dispatcher}, may_have_room);
    if (may_have_room && trial.result == Try::kLacksRoom) rooms_.doubt(entry.nodes);
    if (trial.result == Try::kWaits) bars_.learn(*turn.lane, entry.size);
  }
  wait.prospect = trial.prospect;

  Failure failure;
  bool claims = false;
  if (trial.result == Try::kNeedsPlan || trial.result == Try::kStarted) {
    // An array stays in its place while it has tasks left.
    Turn again = turn;
    is_planning_ = trial.result == Try::kNeedsPlan;
    again.precedence.overdue &= is_planning_;
    lineup_.give(std::move(again));
    starts_ += is_planning_ ? 0 : 1;
    rooms_.note_change();
    return false;
  }
  if (trial.result == Try::kAwaitsVictims) {
    group.reason = WaitKind::kResources;
    claims = true;
    if (group.companions.empty())
      preemptors_ = {turn.rank.job, wait, 1, count_alike(*turn.lane, entry, dispatcher)};
  } else if (trial.result == Try::kLacksRoom) {
    claims = note_lack_of_room(turn, entry, wait);
    const bool is_protected = protect(turn, wait, dispatcher);
    claims |= is_protected;
    // Nothing can be foreseen behind a job without a time limit.
    if (is_protected && minutes_for(site_, wait.demand(), now_) != kNoTimeLimit)
      failure.wait = wait;
  }
  note_finding(turn, group.reason, claims, is_within_depth || trial.result == Try::kAwaitsVictims);
  failure.reason = group.reason == WaitKind::kResources ? WaitKind::kPriority : group.reason;
  if (!claims && (turn.is_alone || failures_.size() >= kMostFailures)) return true;
  if (trial.result == Try::kWaits) reasons_.note_for_shape(shape, group.reason);
  if (claims || failures_.size() < kMostKeptGroups) failure.group = wait.group;
  failures_.emplace(shape, std::move(failure));
  return true;
}

bool Pass::note_lack_of_room(const Turn& turn, const Entry& entry, Wait& wait) {
  Group& group = *wait.group;
  const Demand& demand = wait.demand();
  has_lacked_room_ = true;
  group.reason = reasons_.obstacle(plan_, demand, entry, now_);
  wait.for_licenses_only = group.reason == WaitKind::kLicenses;
  if (!group.reason.is_none()) return false;
  bool claims = first_to_wait_.try_emplace({demand.partition, demand.reservation}, turn).second;
  group.reason = claims ? WaitKind::kResources : WaitKind::kPriority;
  if (site_.config.backfill.kind != BackfillKind::kNone || demand.reservation != nullptr)
    return claims;
  plan_.close(*demand.partition);
  for (const Group& companion : group.companions) {
    const PartitionStock* other = companion.prospects.front().demand.partition;
    claims |= first_to_wait_.try_emplace({other, nullptr}, turn).second;
    plan_.close(*other);
  }
  if (claims) rooms_.clear();
  return claims;
}

bool Pass::protect(const Turn& turn, const Wait& wait, const Dispatcher& dispatcher) {
  const bool is_endless = minutes_for(site_, wait.demand(), now_) == kNoTimeLimit;
  const JobId job = turn.rank.job;
  const bool is_protected =
      protection_.protect(wait, job, is_endless ? 1 : dispatcher.waiting_tasks(job));
  const bool was_last = !is_protected || (wait.for_licenses_only && !protection_.has_depth_left());
  const WaitReason reason = wait.group->reason;
  const bool is_held_by_reservation =
      !wait.for_licenses_only && reason != WaitKind::kResources && reason != WaitKind::kPriority;
  if (was_last && !turn.is_alone)
    (is_held_by_reservation ? lanes_without_place_ : lanes_without_claim_).insert(turn.lane->id);
  return is_protected;
}

void Pass::note_finding(const Turn& turn, WaitReason reason, bool claims, bool is_within_depth) {
  reasons_.note(turn.rank.job, reason, claims);
  has_left_jobs_waiting_ = true;
  if (claims) last_claim_ = turn;
  if (claims && is_within_depth) last_claim_within_depth_ = turn;
}

void Pass::serve_next_preemptor(Dispatcher& dispatcher) {
  auto& [job, wait, served, waiting] = *preemptors_;
  if (served >= waiting || dispatcher.holds_back(*wait.group->shape) ||
      queue_.find(job) == nullptr ||
      placer_.try_preemption({job, *wait.group, dispatcher}, wait.demand(), served++) !=
          Try::kAwaitsVictims) {
    preemptors_.reset();
  }
}

// Whether a new pass would treat the job as this one does if it comes last.
bool Pass::may_follow(const Turn& arrival, const Entry& entry) {
  const auto goes_after = [&](const Turn& earlier) {
    Turn by_now = lineup_.turn_of(earlier.lane, earlier.rank);
    by_now.precedence.overdue = earlier.precedence.overdue;
    return arrival.goes_after(by_now);
  };
  if (!last_claim_ || goes_after(*last_claim_)) return true;
  // The first to wait in another partition may be far down the queue.
  const auto is_behind_first = [&](const PartitionStock* partition) {
    const Turn* first =
        find_in(first_to_wait_, std::pair(partition, static_cast<const Reservation*>(nullptr)));
    return first != nullptr && goes_after(*first);
  };
  return has_no_claim(*arrival.lane) && arrival.lane->traits.owner->reservation.empty() &&
         (!last_claim_within_depth_ || goes_after(*last_claim_within_depth_)) &&
         std::ranges::all_of(queue_.standing_of(*arrival.lane).partitions, is_behind_first) &&
         !unplanned_rooms_.may_hold(entry.nodes, entry.size, now_,
                                    arrival.lane->traits.owner.get());
}

bool Pass::take_arrivals(std::span<const JobId> jobs, UnixTime now) {
  // Predictions and urgencies change with each second.
  const UnixTime last_second =
      site_.config.backfill.predicts()
          ? began_
          : std::clamp(protection_.first_start() - 1, began_, began_ + kPassLifetime);
  if (now < now_ || now > last_second || gains_ != site_.inventory.gains() ||
      standings_ != queue_.standings_version())
    return false;
  move_on_to(now);
  lineup_.set_time(now);
  for (const JobId job : jobs) {
    const Queue::Place* place = queue_.find(job);
    if (place == nullptr || reasons_.had_turn(place->finding) ||
        queue_.standing_of(*place->lane).partition == nullptr)
      continue;
    Turn turn = lineup_.turn_of(queue_.share(*place->lane), place->rank);
    turn.is_alone = true;
    if (!may_follow(turn, *place->lane->first_from(place->rank))) return false;
    lineup_.give(std::move(turn));
  }
  return true;
}

JobId Pass::first_to_wait_in(const PartitionStock* partition) const {
  const auto first = first_to_wait_.lower_bound({partition, nullptr});
  return first != first_to_wait_.end() && first->first.first == partition ? first->second.rank.job
                                                                          : 0;
}

}  // namespace bulkhead::control::inline sched
