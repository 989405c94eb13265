// On what terms a job would start: its time limit, its account's limits and its allocation.
#pragma once

#include <vector>

#include "control/sched/plan.h"
#include "control/sched/site.h"

namespace bulkhead::control::inline sched {

// The time limit that a job would run under, as its partition and its deadline cut it.
uint32_t minutes_for(const SiteView& site, const Demand& demand, UnixTime now);
Length length_of(const SiteView& site, const JobSpec& spec, uint32_t minutes, bool by_prediction);
// None, unless the job's association or QOS keeps it waiting.
WaitReason limit_objection(const SiteView& site, const Demand& demand);
// What the job holds once it has those shares, for that many minutes.
Allocation grant(const Demand& demand, std::vector<NodeShare> shares, uint32_t minutes);
Tres with_billing(Tres tres, const Partition& partition, const ClusterConfig& config);

}  // namespace bulkhead::control::inline sched
