// Why each job in the queue waits. A pass says so for the jobs that it gives a turn. For the rest,
// it is worked out when somebody asks.
#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "control/sched/queue.h"
#include "control/sched/rooms.h"

namespace bulkhead::control::inline sched {

class Reasons {
 public:
  using Shape = std::pair<uint64_t, uint64_t>;  // the lane's id, and the hash

  // It keeps the references.
  Reasons(const SiteView& site, const Queue& queue) : site_(site), queue_(queue) {}
  // Along with the other's queue.
  void take_over(Reasons& other);

  void begin_pass();
  void end_pass() { ended_pass_ = pass_; }
  // For a job that joins the queue.
  Finding nothing_yet() const { return {pass_}; }
  void note(JobId job, WaitReason reason, bool claims);
  // For those that get no turn. Only a turn shows that a limit objects to the nodes they would get.
  void note_for_shape(Shape shape, WaitReason reason) { by_shape_[shape] = reason; }
  bool had_turn(const Finding& finding) const {
    return finding.pass == pass_ && finding.reason != 0;
  }

  // None for a new job, while its pass is still to come.
  WaitReason of(JobId job, bool is_pass_due, UnixTime now);
  // As if other jobs waited ahead of it.
  WaitReason judge(const Lane& lane, const Entry& entry, UnixTime now);
  // What keeps a job that lacks room waiting, other than the running jobs. None if nothing does.
  WaitReason obstacle(Plan& plan, const Demand& demand, const Entry& entry, UnixTime now);
  // False only if it could not run even on an idle cluster.
  bool may_ever_fit(const Entry& entry, UnixTime now);
  // False only if reservations would keep such a job from starting now on an idle cluster.
  bool reservations_may_allow(const NodeChoice* nodes, const JobSize& size, UnixTime now);

 private:
  uint16_t number_of(WaitReason reason);
  void follow_layout();
  uint32_t oldest_valid_pass(const Lane& lane, UnixTime now);

  const SiteView& site_;
  const Queue& queue_;
  std::vector<WaitReason> by_number_{WaitReason()};
  std::map<Shape, WaitReason> by_shape_;  // in the last pass
  uint32_t pass_ = 0;
  uint32_t ended_pass_ = 0;
  uint64_t layout_of_pass_ = 0;
  uint32_t first_pass_of_layout_ = 0;
  UnixTime recent_time_ = 0;
  uint32_t recent_pass_ = 0;  // that had ended then
  uint64_t layout_of_rooms_ = 0;
  Rooms idle_{site_, Rooms::When::kIdle};
  Rooms unreserved_{site_, Rooms::When::kUnreserved};
  UnixTime unreserved_time_ = 0;
};

}  // namespace bulkhead::control::inline sched
