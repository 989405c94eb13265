// One walk down the queue, which starts what it can without delaying the jobs ahead.
//
// The first jobs that have to wait get a planned start. Behind those, a job gets a turn only if its
// size says that it may fit. Once the walk is over, new jobs can have their turns in it for as long
// as nothing else changes.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "control/sched/limit_bars.h"
#include "control/sched/lineup.h"
#include "control/sched/placer.h"

namespace bulkhead::control::inline sched {

// Valid until the inventory's layout changes.
class Pass {
 public:
  // It keeps the references, and takes what it can use again from the `previous`.
  Pass(const SiteView& site, const Queue& queue, Reasons& reasons, LastSlots& last_slots,
       Pass* previous, UnixTime now);
  Pass(const Pass&) = delete;

  // Does one bounded piece of work. False once the walk is over.
  bool step(Dispatcher& dispatcher, UnixTime now);
  // Gives them turns after the walk. False if that takes a new pass; this one is then spoilt.
  bool take_arrivals(std::span<const JobId> jobs, UnixTime now);

  Protection& protection() { return protection_; }
  uint64_t starts() const { return starts_; }
  bool has_left_jobs_waiting() const { return has_left_jobs_waiting_; }
  // The first job that had to wait in the partition, or 0.
  JobId first_to_wait_in(const PartitionStock* partition) const;

 private:
  using Shape = Reasons::Shape;
  struct HashOfShape {
    size_t operator()(const Shape& shape) const { return shape.first ^ shape.second; }
  };
  // What holds for the later jobs of a shape whose first could not start.
  struct Failure {
    WaitReason reason;
    Wait wait;                     // has a group only if they may get a planned start too
    std::shared_ptr<Group> group;  // for the next pass, which would otherwise make it again
  };
  using Failures = std::unordered_map<Shape, Failure, HashOfShape>;
  // Which of a lane's jobs get a turn.
  struct Sieve {
    const Lane& lane;
    bool needs_room;   // they would get no planned start
    bool needs_leave;  // nor would they be the first to wait, while reservations stop them
    const LimitBars::Bars* bars;
  };
  // A job that waits for its victims to leave. Those like it choose theirs at once, or each would
  // add a grace time of its own.
  struct Preemptors {
    JobId job;
    Wait wait;
    uint32_t served;
    uint32_t waiting;
  };

  void move_on_to(UnixTime now);
  bool has_no_claim(const Lane& lane) const;
  Sieve sieve_for(const Lane& lane) const;
  bool deserves_turn(const Sieve& sieve, const NodeChoice* nodes, const JobSize& size);
  bool lets_through(const Sieve& sieve, const Entry& entry);
  void go_on(const Turn& turn, const Entry& entry);
  // False if the turn has been given back.
  bool take_turn(const Turn& turn, const Entry& entry, Dispatcher& dispatcher);
  std::shared_ptr<Group> group_of(const Shape& shape, const Entry& entry);
  // These return whether later jobs make way for it.
  bool note_lack_of_room(const Turn& turn, const Entry& entry, Wait& wait);
  bool protect(const Turn& turn, const Wait& wait, const Dispatcher& dispatcher);
  void note_finding(const Turn& turn, WaitReason reason, bool claims, bool is_within_depth);
  void serve_next_preemptor(Dispatcher& dispatcher);
  bool may_follow(const Turn& arrival, const Entry& entry);

  const SiteView& site_;
  const Queue& queue_;
  Reasons& reasons_;
  UnixTime now_;
  const UnixTime began_ = now_;
  const uint64_t gains_ = site_.inventory.gains();
  const uint64_t standings_ = queue_.standings_version();
  Lineup lineup_{site_, queue_, reasons_, now_};
  Plan plan_{site_};
  Protection protection_;
  Placer placer_{site_, plan_, protection_, now_};
  Rooms rooms_{site_, Rooms::When::kNow, &plan_};
  Rooms unplanned_rooms_{site_, Rooms::When::kNow};
  LimitBars bars_{site_};

  bool is_planning_ = false;
  bool has_lacked_room_ = false;
  bool has_met_hopeless_ = false;
  bool has_left_jobs_waiting_ = false;
  uint64_t starts_ = 0;
  std::optional<Preemptors> preemptors_;
  Failures failures_;
  Failures earlier_failures_;  // for their groups
  std::pair<Shape, std::shared_ptr<Group>> last_group_;
  std::unordered_set<uint64_t> lanes_without_claim_;
  std::unordered_set<uint64_t> lanes_without_place_;  // whose job may yet be the first to wait
  std::map<std::pair<const PartitionStock*, const Reservation*>, Turn> first_to_wait_;
  std::optional<Turn> last_claim_;
  std::optional<Turn> last_claim_within_depth_;
};

}  // namespace bulkhead::control::inline sched
