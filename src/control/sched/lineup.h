// The waiting jobs in the order in which the scheduler takes them: a merge of the lanes.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "control/sched/queue.h"
#include "control/sched/reasons.h"

namespace bulkhead::control::inline sched {

struct Turn {
  Precedence precedence;
  Rank rank;
  std::shared_ptr<const Lane> lane;
  bool is_alone = false;  // the jobs behind it in its lane do not follow

  bool goes_after(const Turn& other) const {
    return precedence != other.precedence ? precedence < other.precedence
                                          : other.rank.is_older_than(rank);
  }
};

// Jobs may come and go between calls. Valid until the inventory's layout changes.
class Lineup {
 public:
  Lineup(const SiteView& site, const Queue& queue, Reasons& reasons, UnixTime now)
      : site_(site), queue_(queue), reasons_(reasons), now_(now), unranked_(queue.lanes()) {}

  // Ranks some more lanes. False if all have been, and the turns can begin.
  bool rank_more();
  // Its lane has no further turn until it is given one.
  std::optional<std::pair<Turn, Entry>> next();
  void give(Turn turn);
  // To the first job behind the turn's that is `wanted`. In a long lane it may stop at any other.
  template <class Wanted>
  void go_on(const Turn& turn, Wanted wanted) {
    constexpr size_t kMostLooks = 256;
    if (turn.is_alone) return;
    size_t looks = 0;
    const Entry* entry = turn.lane->find_from(turn.rank, [&](const Entry& each) {
      return each.rank.job != turn.rank.job && (++looks > kMostLooks || wanted(each));
    });
    site_.inventory.spend(looks / 4);
    if (entry != nullptr) give(turn_of(turn.lane, entry->rank));
  }

  Turn turn_of(std::shared_ptr<const Lane> lane, const Rank& rank) const;
  // Only while no turn is to come.
  void set_time(UnixTime now) { now_ = now; }

 private:
  void rank(std::shared_ptr<const Lane> lane);

  const SiteView& site_;
  const Queue& queue_;
  Reasons& reasons_;
  UnixTime now_;
  std::vector<std::shared_ptr<const Lane>> unranked_;
  std::vector<Turn> turns_;  // a heap
  // Under the predictive policy, one job in each partition goes ahead of all that are more urgent.
  std::map<const PartitionStock*, Turn> oldest_overdue_;
};

}  // namespace bulkhead::control::inline sched
