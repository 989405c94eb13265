// The room that the cluster has for each choice of nodes. Each is surveyed when it is first needed.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "control/sched/plan.h"
#include "control/sched/room.h"
#include "control/sched/site.h"

namespace bulkhead::control::inline sched {

// It stays right for as long as room is only taken, and the layout is the same.
class Rooms {
 public:
  enum class When : uint8_t {
    kNow,         // with what preemption would free
    kUnreserved,  // if the running jobs had ended, and no magnetic reservation drew any in
    kIdle,        // and there were no reservations
  };

  // It keeps the references. With a plan, what that has promised is not to be had.
  Rooms(const SiteView& site, When when, const Plan* plan = nullptr)
      : site_(site), when_(when), plan_(plan) {}

  // False only if such a job surely has no room. Of the magnetic reservations, only those count
  // that are open to the `owner`, if one is given.
  bool may_hold(const NodeChoice* nodes, const JobSize& size, UnixTime now,
                const JobSpec* owner = nullptr);
  // Room has been taken or promised.
  void note_change() { ++changes_; }
  // A job had less room than it seemed to have.
  void doubt(const NodeChoice* nodes);
  void clear();

 private:
  // In one partition, and in one reservation or none.
  struct Venue {
    Room room;
    int64_t longest_seconds;
    const Reservation* magnet;  // the reservation, unless the jobs name it
  };
  struct Survey {
    uint64_t changes = 0;
    std::vector<Venue> venues;
  };

  const Survey& survey_of(const NodeChoice& nodes, UnixTime now);
  std::vector<Venue> survey(const NodeChoice& nodes, UnixTime now) const;

  const SiteView& site_;
  When when_;
  const Plan* plan_;
  uint64_t changes_ = 0;
  std::unordered_map<uint64_t, Survey> surveys_;
  size_t vacancies_ = 0;  // in all that have been made
  uint64_t last_id_ = 0;
  const Survey* last_ = nullptr;
};

}  // namespace bulkhead::control::inline sched
