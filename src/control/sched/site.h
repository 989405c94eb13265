// All that a scheduling decision depends on, apart from the waiting jobs and the time.
#pragma once

#include "control/accounts/accounts.h"
#include "control/sched/bookings.h"
#include "control/sched/inventory.h"
#include "control/sched/prediction.h"

namespace bulkhead::control::inline sched {

struct SiteView {
  const ClusterConfig& config;
  const Inventory& inventory;
  const Bookings& bookings;
  const Accounts& accounts;
  const Predictor& predictor;
};

}  // namespace bulkhead::control::inline sched
