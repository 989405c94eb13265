#include "control/sched/lineup.h"

#include <algorithm>

#include "base/hostlist.h"
#include "control/sched/priority.h"

namespace bulkhead::control::inline sched {

bool Lineup::rank_more() {
  if (unranked_.empty()) {
    for (const auto& [partition, group] : std::exchange(oldest_overdue_, {}))
      add_first(group, true);
    return false;
  }
  std::shared_ptr<Group> group = std::move(unranked_.back());
  unranked_.pop_back();
  find_prospects(site_, *group);
  if (is_overdue(*group)) {
    std::shared_ptr<Group>& oldest = oldest_overdue_[group->prospects.front().demand.partition];
    if (!oldest || oldest->jobs.empty() || *group->jobs.begin() < *oldest->jobs.begin())
      oldest.swap(group);
  }
  if (group) add_first(group);
  return true;
}

// A job that waits for a limit, a license or a reservation would gain nothing by going first.
bool Lineup::is_overdue(const Group& group) const {
  return site_.config.backfill.predicts() && !group.jobs.empty() && !group.prospects.empty() &&
         now_ - group.jobs.begin()->since > kOverdueSeconds &&
         (group.reason == WaitKind::kResources || group.reason == WaitKind::kPriority ||
          group.reason == WaitKind::kNone);
}

Turn::Precedence Lineup::precedence_of(const Group& group, const Rank& rank) const {
  site_.inventory.spend(8);
  const JobSpec& spec = *group.shape;
  const ClusterConfig& config = site_.config;
  const PartitionStock& partition = *group.prospects.front().demand.partition;
  const int64_t waited = now_ - rank.since;
  Turn::Precedence precedence{.tier = partition.spec->priority_tier,
                              .in_reservation = !spec.reservation.empty(),
                              .may_preempt = config.preemption.by == PreemptBy::kQos &&
                                             !site_.accounts.rules_of(spec.qos).preempts.empty()};
  const bool predicts = config.backfill.predicts();
  if (config.priority.multifactor) {
    precedence.priority =
        weigh(priority_factors(site_, spec, partition, waited), spec, config.priority);
  } else {
    precedence.priority = basic_priority(spec, predicts ? 0 : rank.order);
  }
  if (predicts) {
    precedence.urgency = urgency(site_.predictor.predict(spec), least_cpus(spec.resources), waited);
  }
  return precedence;
}

void Lineup::add_first(const std::shared_ptr<Group>& group, bool overdue) {
  if (group->jobs.empty() || group->prospects.empty()) return;
  const Rank rank = *group->jobs.begin();
  Turn turn{precedence_of(*group, rank), rank, group};
  turn.precedence.overdue = overdue;
  turns_.push(std::move(turn));
  ++firsts_;
}

void Lineup::add_follower(const Turn& turn) {
  const auto next = turn.group->jobs.upper_bound(turn.rank);
  if (next == turn.group->jobs.end()) return;
  turns_.push({precedence_of(*turn.group, *next), *next, turn.group, true});
}

std::optional<Turn> Lineup::next() {
  while (!turns_.empty()) {
    Turn turn = turns_.top();
    turns_.pop();
    if (!turn.follows) --firsts_;
    if (turn.group->jobs.contains(turn.rank)) return turn;
    if (turn.follows) {
      add_follower(turn);
    } else {
      add_first(turn.group);
    }
  }
  return std::nullopt;
}

uint32_t minutes_for(const SiteView& site, const Demand& demand, UnixTime now) {
  const JobSpec& spec = *demand.spec;
  uint32_t minutes = time_limit_of(spec);
  if (spec.least_minutes != 0 && !site.accounts.rules_of(spec.qos).overrides_time_limit) {
    minutes = std::min(minutes, demand.partition->spec->max_minutes);
  }
  if (spec.deadline == 0) return minutes;
  return std::clamp<int64_t>((spec.deadline - now) / 60, 1, std::max(1U, minutes));
}

Length length_of(const SiteView& site, const JobSpec& spec, uint32_t minutes, bool by_prediction) {
  const int64_t limit =
      minutes == kNoTimeLimit ? 2 * kUnlimitedSeconds : std::max<int64_t>(1, int64_t{minutes} * 60);
  return {by_prediction ? std::clamp<int64_t>(site.predictor.predict(spec), 1, limit) : limit,
          limit};
}

Allocation grant(const Demand& demand, std::vector<NodeShare> shares, uint32_t minutes) {
  const Partition& partition = *demand.partition->spec;
  const uint64_t billing = billing_of(allocated_tres(demand.request(), shares), partition,
                                      demand.inventory->config().priority);
  std::string node_list = fold_hostlist(node_names(shares));
  return {.partition = partition.name,
          .shares = std::move(shares),
          .node_list = std::move(node_list),
          .billing = billing,
          .time_limit_minutes = minutes,
          .host_ipc = demand.spec->host_ipc || partition.host_ipc,
          .over_minutes = over_minutes_of(partition, demand.inventory->config()),
          .reservation = demand.reservation != nullptr ? demand.reservation->name : ""};
}

Tres with_billing(Tres tres, const Partition& partition, const ClusterConfig& config) {
  const uint64_t billing = billing_of(tres, partition, config.priority);
  tres["billing"] = billing;
  return tres;
}

WaitReason limit_objection(const SiteView& site, const Demand& demand) {
  const Enforcement& enforced = site.config.enforcement;
  if (!enforced.associations && !enforced.limits && !enforced.qos) return {};
  site.inventory.spend(20);
  const Partition& partition = *demand.partition->spec;
  return site.accounts.objection(
      *demand.spec, partition,
      with_billing(requested_tres(demand.request()), partition, site.config));
}

}  // namespace bulkhead::control::inline sched
