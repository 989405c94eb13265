// The waiting jobs in the order in which the scheduler takes them.
#pragma once

#include <map>
#include <optional>
#include <queue>

#include "control/sched/plan.h"
#include "control/sched/queue.h"

namespace bulkhead::control::inline sched {

struct Turn {
  // Higher goes first.
  struct Precedence {
    uint32_t tier = 0;
    bool in_reservation = false;
    bool may_preempt = false;
    bool overdue = false;
    double priority = 0;
    double urgency = 0;
    auto operator<=>(const Precedence&) const = default;
  };

  Precedence precedence;
  Rank rank;
  std::shared_ptr<Group> group;
  bool follows = false;  // an earlier job of the group has had its turn, and still waits
};

// Jobs may come and go between calls. Valid until the inventory's layout changes.
class Lineup {
 public:
  Lineup(const SiteView& site, const Queue& queue, UnixTime now)
      : site_(site), now_(now), unranked_(queue.groups()) {}

  // Ranks one more group. False if all have been, and the turns can begin.
  bool rank_more();
  std::optional<Turn> next();
  // Gives the group's first job a turn.
  void add_first(const std::shared_ptr<Group>& group, bool overdue = false);
  // Gives the job after the turn's one.
  void add_follower(const Turn& turn);
  bool has_only_followers() const { return firsts_ == 0; }

 private:
  struct GoesLater {
    bool operator()(const Turn& a, const Turn& b) const {
      return a.precedence != b.precedence ? a.precedence < b.precedence : a.rank > b.rank;
    }
  };

  bool is_overdue(const Group& group) const;
  Turn::Precedence precedence_of(const Group& group, const Rank& rank) const;

  const SiteView& site_;
  UnixTime now_;
  std::vector<std::shared_ptr<Group>> unranked_;
  std::priority_queue<Turn, std::vector<Turn>, GoesLater> turns_;
  size_t firsts_ = 0;
  // Under the predictive policy, one job in each partition goes ahead of all that are more urgent.
  std::map<const PartitionStock*, std::shared_ptr<Group>> oldest_overdue_;
};

// The time limit that a job would run under, as its partition and its deadline cut it.
uint32_t minutes_for(const SiteView& site, const Demand& demand, UnixTime now);
Length length_of(const SiteView& site, const JobSpec& spec, uint32_t minutes, bool by_prediction);
// None, unless the job's association or QOS keeps it waiting.
WaitReason limit_objection(const SiteView& site, const Demand& demand);
// What the job holds once it has those shares, for that many minutes.
Allocation grant(const Demand& demand, std::vector<NodeShare> shares, uint32_t minutes);
Tres with_billing(Tres tres, const Partition& partition, const ClusterConfig& config);

}  // namespace bulkhead::control::inline sched
