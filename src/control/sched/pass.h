// One walk down the queue, which starts what it can without delaying the jobs ahead.
#pragma once

#include <deque>
#include <map>

#include "control/sched/lineup.h"
#include "control/sched/openings.h"
#include "control/sched/preemption.h"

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

// As in Slurm, no more of one array's tasks get a place in a plan.
inline constexpr uint32_t kMostPlannedTasks = 20;

// Valid until the inventory's layout changes.
class Pass {
 public:
  Pass(const SiteView& site, const Queue& queue, UnixTime now)
      : site_(site), now_(now), lineup_(site, queue, now), plan_(site) {}
  Pass(const Pass&) = delete;

  // Does one bounded piece of work. False once the pass is over.
  bool step(Dispatcher& dispatcher, UnixTime now);

 private:
  // A job that has to wait, and whose start later ones may not delay.
  struct Protected {
    std::shared_ptr<Group> group;
    size_t prospect;
    bool for_licenses_only;
    bool overdue;
  };

  // A group whose first job waits for its victims to leave. Those behind it choose theirs at once,
  // or each would add a grace time of its own.
  struct Preemptors {
    Turn turn;
    const Demand* demand;
    uint32_t served;
    uint32_t waiting;
  };

  enum class Try : uint8_t { kStarted, kWaits, kAwaitsVictims, kNeedsPlan };

  bool is_shut_out(Group& group) const;
  Try try_to_start(const Turn& turn, Dispatcher& dispatcher);
  Try try_in(const Turn& turn, Prospect& prospect, Dispatcher& dispatcher);
  Try try_together(const Turn& turn, Dispatcher& dispatcher);
  Try try_preemption(const Turn& turn, const Demand& demand, uint32_t alongside,
                     Dispatcher& dispatcher);
  void serve_next_preemptor(Dispatcher& dispatcher);
  WaitReason objection_to(const Demand& demand, const std::vector<NodeShare>& shares,
                          uint32_t alongside) const;
  void start(const Turn& turn, const Demand& demand, const Opening& opening,
             std::vector<NodeShare> shares, Dispatcher& dispatcher);
  Placement take(JobId job, const Demand& demand, const Opening& opening,
                 std::vector<NodeShare> shares);
  void note_wait(const Turn& turn, size_t prospect);
  void protect_group(const Turn& turn, const Dispatcher& dispatcher);
  void promise(const Protected& job);

  const SiteView& site_;
  UnixTime now_;
  Lineup lineup_;
  Plan plan_;
  Openings openings_{site_, plan_, now_};
  std::optional<Turn> turn_;          // under way
  std::deque<Protected> unpromised_;  // planned only when a later job could otherwise start
  bool has_promises_ = false;
  std::optional<Preemptors> preemptors_;
  std::map<const Group*, Protected> waits_;
  uint32_t protected_jobs_ = 0;
  std::map<UserId, uint32_t> protected_of_user_;
  std::map<const PartitionStock*, uint32_t> protected_in_partition_;
  std::map<std::pair<const PartitionStock*, const Reservation*>, JobId> first_to_wait_;
};

}  // namespace bulkhead::control::inline sched
