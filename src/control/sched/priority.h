#pragma once

#include <unordered_map>
#include <vector>

#include "control/sched/site.h"
#include "model/replies.h"

namespace bulkhead::control::inline sched {

// When a waiting job began to gain by its age. 0: it has not.
UnixTime accrual_time(const Job& job, const PriorityPolicy& policy);

// What a job has from its owner, account, QOS and partition.
PriorityFactors shared_factors(const SiteView& site, const JobSpec& spec,
                               const PartitionStock& partition);
// What it has from its size.
void set_own_factors(const SiteView& site, const JobSpec& spec, const PartitionStock& partition,
                     PriorityFactors& factors);
// The weighted sum less the nice value, not yet rounded or clamped.
double weigh(const PriorityFactors& factors, const JobSpec& spec, const PriorityPolicy& policy);
// priority/basic: first come, first served, less the nice value.
double basic_priority(const JobSpec& spec, JobId order);

// Up to the most that a job can have.
inline void add_nice(JobSpec& spec, int64_t amount) {
  spec.nice = std::min<int64_t>(spec.nice + amount, INT32_MAX - 2);
}

// Priorities as listings show them. `request` is the job's spec with its figures. Valid while no
// job changes.
class Priorities {
 public:
  Priorities(const SiteView& site, UnixTime now) : site_(site), now_(now) {}

  // 0 if it is held, else the best of its partitions'.
  uint32_t of(const Job& job, const JobSpec& request);
  // For each of its partitions. Valid until the next call.
  const std::vector<PriorityFactors>& factors_of(const Job& job, const JobSpec& request);

 private:
  struct Shared {
    std::vector<const PartitionStock*> partitions;
    std::vector<PriorityFactors> factors;
  };

  const SiteView& site_;
  UnixTime now_;
  std::unordered_map<const JobSpec*, Shared> by_spec_;
};

}  // namespace bulkhead::control::inline sched
