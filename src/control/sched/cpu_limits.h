// The CPUs of a node that a job may not have although they are free: those of reserved cores, and
// those beyond its partition's MaxCPUsPerSocket.
#pragma once

#include <vector>

#include "control/sched/demand.h"

namespace bulkhead::control::inline sched {

inline bool has_cpu_limits(const Demand& demand) {
  return !demand.barred_cpus.empty() || demand.partition->spec->max_cpus_per_socket != 0;
}

// The most that the job could have of the idle node.
uint32_t most_cpus_on(const Demand& demand, NodeIndex node);
// What the node's free amounts overstate for this job.
int64_t idle_barred_slots(const Demand& demand, NodeIndex node);
// Of a tenant's CPU slots, those that would be of use to the job.
int64_t unbarred_slots(const Demand& demand, NodeIndex node, const Tenant& tenant);
// `cpus` has whole units of `unit` CPUs, and keeps its order.
void apply_cpu_limits(const Demand& demand, NodeIndex node, const StepsAside& steps_aside,
                      uint32_t unit, std::vector<uint32_t>& cpus);

}  // namespace bulkhead::control::inline sched
