// Where a job could start now, without delaying those that the plan has promised a start.
#pragma once

#include <cstdint>
#include <optional>

#include "control/sched/components.h"
#include "control/sched/group.h"
#include "control/sched/plan.h"
#include "control/sched/site.h"

namespace bulkhead::control::inline sched {

struct Opening {
  Claims claims;
  uint32_t minutes;
};

class Openings {
 public:
  // It keeps the references.
  Openings(const SiteView& site, Plan& plan, const UnixTime& now)
      : site_(site), plan_(plan), now_(now) {}

  Length length_for(const Demand& demand, uint32_t minutes) const;
  // Before find().
  void note_reserved_cores(Prospect& prospect) const;
  std::optional<Opening> find(Prospect& prospect);
  // For one component of a heterogeneous job.
  std::optional<Seat> find_seat(Prospect& prospect, bool may_preempt);

 private:
  std::optional<Opening> find_within_plan(const Demand& demand, const Claims& unplanned);

  const SiteView& site_;
  Plan& plan_;
  const UnixTime& now_;
};

}  // namespace bulkhead::control::inline sched
