// Finds room for all components of a heterogeneous job at one time. As in Slurm, no two of them
// share a node.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "control/sched/group.h"
#include "control/sched/plan.h"
#include "control/sched/preemption.h"
#include "control/sched/site.h"

namespace bulkhead::control::inline sched {

// Where one component goes.
struct Seat {
  const Demand* demand = nullptr;
  uint32_t minutes = 0;
  Preemption room;  // without victims, if it is free
};

// It must mind Demand::avoided.
using FindSeat = std::function<std::optional<Seat>(Prospect&)>;

// A seat for each component, in their order, or nothing.
std::vector<Seat> seat_components(Group& leader, const FindSeat& find);

// The leader has prospects. It loses them if the components could not all run on an idle cluster.
void find_joint_prospects(const SiteView& site, Group& leader);
// Whether they could, with every node in service.
bool fit_together_ever(const SiteView& site, const std::vector<const JobSpec*>& components);

// None, unless a limit forbids what the components ask for, or what they would get, taken together.
WaitReason joint_objection(const SiteView& site, Group& leader);
WaitReason joint_objection(const SiteView& site, const std::vector<Seat>& seats);

struct JointSlot {
  UnixTime start = 0;
  std::vector<Seat> seats;  // with claims, and no shares
};

std::optional<JointSlot> earliest_together(const SiteView& site, Plan& plan, Group& leader,
                                           UnixTime not_before, UnixTime now);
void promise_together(const SiteView& site, Plan& plan, const JointSlot& slot, UnixTime now);

}  // namespace bulkhead::control::inline sched
