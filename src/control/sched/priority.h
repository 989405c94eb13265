#pragma once

#include "control/sched/site.h"
#include "model/replies.h"

namespace bulkhead::control::inline sched {

// When a waiting job began to gain by its age. 0: it has not.
UnixTime accrual_time(const Job& job, const PriorityPolicy& policy);

PriorityFactors priority_factors(const SiteView& site, const JobSpec& spec,
                                 const PartitionStock& partition, int64_t age_seconds);
// The weighted sum less the nice value, not yet rounded or clamped.
double weigh(const PriorityFactors& factors, const JobSpec& spec, const PriorityPolicy& policy);
// priority/basic: first come, first served, less the nice value.
double basic_priority(const JobSpec& spec, JobId order);

// Up to the most that a job can have.
inline void add_nice(JobSpec& spec, int64_t amount) {
  spec.nice = std::min<int64_t>(spec.nice + amount, INT32_MAX - 2);
}

// As listings show it: 0 if held, else the best of its partitions'.
uint32_t priority_of(const SiteView& site, const Job& job, UnixTime now);
std::vector<PriorityFactors> priority_factors(const SiteView& site, const Job& job, UnixTime now);

}  // namespace bulkhead::control::inline sched
