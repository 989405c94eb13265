// Where a waiting job could run.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "control/sched/demand.h"
#include "control/sched/site.h"

namespace bulkhead::control::inline sched {

// A shape in one of its partitions and reservations, with one of its QOS and licenses.
struct Prospect {
  Demand demand;
  std::unique_ptr<Demand> preferred;  // with --prefer for its constraint; null without
  uint64_t misfit_at = 0;             // Inventory::gains() when it last found no room
};

// What the jobs of one shape have in common. It is made only for those that get a turn.
struct Group {
  std::shared_ptr<const JobSpec> shape;
  // Of the shape, by its choices and its partitions' defaults.
  std::vector<std::shared_ptr<const JobSpec>> variants;
  // Where it could run once the cluster is idle, highest tier first.
  std::vector<Prospect> prospects;
  uint64_t prospects_version = 0;
  WaitReason reason;  // of the last try
  // Of a heterogeneous job: the components after the first.
  std::vector<Group> companions;
};

// Whether the reservation takes in the job although that does not name it.
bool draws_in(const SiteView& site, const Reservation& reservation, const JobSpec& spec);

// It may take the spec, and may object.
using VariantVisit = std::function<WaitReason(const PartitionStock&, JobSpec&)>;

// Visits the job as each partition that takes it would run it, with each of its choices. Returns
// the last objection, or else kPartitionConfig.
WaitReason for_each_variant(const SiteView& site, const JobSpec& spec, const VariantVisit& visit);

// Brings the group's prospects up to date. If there are none, it sets the reason.
void find_prospects(const SiteView& site, Group& group, bool is_taken_to_fit = false);

}  // namespace bulkhead::control::inline sched
