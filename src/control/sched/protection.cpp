#include "control/sched/protection.h"

#include <algorithm>
#include <utility>

#include "control/sched/components.h"
#include "control/sched/start_terms.h"

namespace bulkhead::control::inline sched {

bool Protection::has_depth_left() const {
  const BackfillPolicy& policy = site_.config.backfill;
  return policy.kind != BackfillKind::kNone &&
         places_ < (policy.predicts() ? kPredictiveDepth : policy.depth);
}

bool Protection::has_place(UserId uid, const PartitionStock* partition) const {
  const BackfillPolicy& policy = site_.config.backfill;
  if (policy.kind == BackfillKind::kNone) return false;
  // The first in each partition always has one, or a busy partition could starve another.
  const uint32_t* in_partition = find_in(places_in_partition_, partition);
  if (in_partition == nullptr) return true;
  if (!has_depth_left()) return false;
  const uint32_t* of_user = find_in(places_of_user_, uid);
  return (policy.depth_per_user == 0 || of_user == nullptr || *of_user < policy.depth_per_user) &&
         (policy.depth_per_partition == 0 || *in_partition < policy.depth_per_partition);
}

bool Protection::protect(const Wait& wait, JobId job, uint32_t tasks) {
  const Demand& demand = wait.demand();
  if (!site_.accounts.rules_of(demand.spec->qos).reserves) return false;
  // The plan has only amounts, so it would promise the job cores that are not its reservation's.
  if (demand.reservation != nullptr && !demand.reservation->cores.empty()) return false;
  uint32_t task = 0;
  while (task < std::min(tasks, kMostPlannedTasks) &&
         has_place(demand.spec->uid, demand.partition)) {
    unpromised_.emplace_back(wait, LastSlots::Task(job, task++));
    ++places_;
    ++places_of_user_[demand.spec->uid];
    // A job that waits for a license does not stand in for one that waits for nodes.
    if (!wait.for_licenses_only) ++places_in_partition_[demand.partition];
    if (wait.for_licenses_only && !has_depth_left()) break;
  }
  return task > 0;
}

bool Protection::is_worth_planning() const {
  return std::ranges::any_of(unpromised_, [&](const auto& each) {
    const auto& [wait, task] = each;
    return wait.group->companions.empty() && last_slots_.lacks(task, wait.demand());
  });
}

void Protection::promise_next() {
  const auto [wait, task] = std::move(unpromised_.front());
  unpromised_.pop_front();
  // Predictions can be wrong again and again, and an overdue job must not pay for that.
  if (!has_promises() && wait.overdue) plan_.trust_limits_only();
  has_tried_ = true;
  const Demand& demand = wait.demand();
  if (!wait.for_licenses_only && !wait.group->companions.empty()) {
    const auto joint = earliest_together(site_, plan_, *wait.group, now_, now_);
    if (!joint) return;
    promise_together(site_, plan_, *joint, now_);
    return note_promise(joint->start);
  }
  const Length length =
      length_of(site_, *demand.spec, minutes_for(site_, demand, now_), plan_.is_by_prediction());
  std::optional<Slot> slot;
  if (!wait.for_licenses_only) {
    slot = last_slots_.earliest(plan_, task, demand, length, now_);
  } else if (const auto start = plan_.earliest_licenses(demand, now_, length, now_)) {
    slot = Slot{*start, {}};
  }
  if (!slot) return;
  plan_.promise(demand, *slot, length, now_);
  note_promise(slot->start);
}

}  // namespace bulkhead::control::inline sched
