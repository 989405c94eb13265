// The waiting jobs whose start no later job may delay. Each gets its place in the plan only when a
// later job could otherwise start.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>

#include "control/sched/group.h"
#include "control/sched/last_slots.h"

namespace bulkhead::control::inline sched {

// As in Slurm, no more of one array's tasks get a place in a plan.
inline constexpr uint32_t kMostPlannedTasks = 20;

// Of a job that lacks room.
struct Wait {
  std::shared_ptr<Group> group;
  size_t prospect = 0;
  bool for_licenses_only = false;
  bool overdue = false;

  const Demand& demand() const { return group->prospects[prospect].demand; }
};

class Protection {
 public:
  // It keeps the references.
  Protection(const SiteView& site, Plan& plan, LastSlots& last_slots, const UnixTime& now)
      : site_(site), plan_(plan), last_slots_(last_slots), now_(now) {}

  bool has_place(UserId uid, const PartitionStock* partition) const;
  // Whether there are places for any but the first job of a partition.
  bool has_depth_left() const;
  // Gives places to up to so many tasks. False if they got none.
  bool protect(const Wait& wait, JobId job, uint32_t tasks);

  bool is_planned() const { return unpromised_.empty(); }
  void promise_next();
  // Whether planning the rest now would save the next pass a long search.
  bool is_worth_planning() const;
  // For one that is made elsewhere.
  void note_promise(UnixTime start) { first_start_ = std::min(first_start_, start); }
  bool has_promises() const { return has_tried_ || first_start_ != kEndOfTime; }
  UnixTime first_start() const { return first_start_; }

 private:
  const SiteView& site_;
  Plan& plan_;
  LastSlots& last_slots_;
  const UnixTime& now_;
  std::deque<std::pair<Wait, LastSlots::Task>> unpromised_;
  bool has_tried_ = false;
  UnixTime first_start_ = kEndOfTime;
  uint32_t places_ = 0;
  std::map<UserId, uint32_t> places_of_user_;
  std::map<const PartitionStock*, uint32_t> places_in_partition_;
};

}  // namespace bulkhead::control::inline sched
