// Starts one job if it can, by preemption too, without delaying those that have a planned start.
#pragma once

#include <vector>

#include "control/sched/openings.h"
#include "control/sched/preemption.h"
#include "control/sched/protection.h"

namespace bulkhead::control::inline sched {

struct Placement {
  JobId job;
  Allocation allocation;
  bool backfilled;
  const JobSpec* chosen = nullptr;    // has the QOS and the licenses; valid during the start
  std::vector<Placement> companions;  // for the other components of a heterogeneous job
};

// Carries the scheduler's decisions out, in the inventory and the queue too.
class Dispatcher {
 public:
  virtual ~Dispatcher() = default;
  // That could start together.
  virtual uint32_t waiting_tasks(JobId job) const = 0;
  // For a moment, no such job may start. The scheduler is asked for a pass afterwards.
  virtual bool holds_back(const JobSpec& shape) const = 0;
  virtual void start(Placement placement) = 0;
  virtual void preempt(Victim victim, JobId in_favour_of) = 0;
};

enum class Try : uint8_t {
  kStarted,
  kWaits,  // for a limit, which is the group's reason
  kLacksRoom,
  kAwaitsVictims,
  kNeedsPlan,  // it would fit, if it delays none of the jobs ahead
};

struct Trial {
  Try result;
  size_t prospect = 0;  // in which it lacks room, or awaits its victims
};

struct Trier {
  JobId job;
  Group& group;
  Dispatcher& dispatcher;
};

class Placer {
 public:
  // It keeps the references.
  Placer(const SiteView& site, Plan& plan, Protection& protection, const UnixTime& now)
      : site_(site), plan_(plan), protection_(protection), now_(now) {}

  // Without `may_have_room`, it only finds out what the job waits for.
  Trial try_to_start(const Trier& trier, bool may_have_room);
  // `alongside` more jobs like it count as started.
  Try try_preemption(const Trier& trier, const Demand& demand, uint32_t alongside);

 private:
  Try try_in(const Trier& trier, Prospect& prospect);
  Try try_together(const Trier& trier);
  WaitReason objection_to(const Demand& demand, const std::vector<NodeShare>& shares,
                          uint32_t alongside) const;
  void start(const Trier& trier, const Demand& demand, const Opening& opening,
             std::vector<NodeShare> shares);
  Placement take(JobId job, const Demand& demand, const Opening& opening,
                 std::vector<NodeShare> shares);

  const SiteView& site_;
  Plan& plan_;
  Protection& protection_;
  const UnixTime& now_;
  Openings openings_{site_, plan_, now_};
};

}  // namespace bulkhead::control::inline sched
