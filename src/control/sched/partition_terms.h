// What a partition makes of a request: its defaults for CPUs, memory and time, and the CPUs that
// its limits on memory add.
#pragma once

#include "control/sched/site.h"

namespace bulkhead::control::inline sched {

// The job as it would run there, whichever partition it was adjusted to before.
Decision<JobSpec> adjusted_to(const SiteView& site, const Partition& partition, JobSpec spec);

// The shortest time limit that an adjusted job would start with.
inline uint32_t needed_minutes(const JobSpec& spec) {
  return spec.least_minutes != 0 ? spec.least_minutes : spec.time_limit_minutes.value_or(0);
}

}  // namespace bulkhead::control::inline sched
