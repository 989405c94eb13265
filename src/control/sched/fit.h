// Finds nodes for a demand.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "control/sched/demand.h"
#include "control/sched/spread.h"

namespace bulkhead::control::inline sched {

enum class Horizon : uint8_t {
  kNow,    // the very CPUs must be free
  kLater,  // amounts suffice
  kEver,   // and every node counts as in service
};

struct Outlook {
  Horizon horizon = Horizon::kNow;
  // What the job may have of a node; null for nothing. The room is read before the next call.
  std::function<const Amounts*(NodeIndex)> room_of;
  const std::vector<NodeIndex>* order = nullptr;  // of the nodes to try, if not the partition's own
  StepsAside steps_aside;
};

// Licenses and reservations are not considered.
std::optional<Claims> fit(const Demand& demand, const Outlook& outlook);
// It stops at the first nodes that would do.
bool fits(const Demand& demand, const Outlook& outlook);
std::optional<Claims> fit_now(const Demand& demand);
// Once the running jobs have ended.
bool fits_when_idle(const Demand& demand);
bool fits_ever(const Inventory& inventory, const PartitionStock& partition, const JobSpec& spec);
// Likewise, on those of the partition's nodes that have these names.
bool fits_ever_on(const Inventory& inventory, const PartitionStock& partition, const JobSpec& spec,
                  const std::vector<std::string>& names);

// For claims that fit now.
std::vector<NodeShare> allocate(const Demand& demand, const Claims& claims,
                                const StepsAside& steps_aside = {});

}  // namespace bulkhead::control::inline sched
