// All that a scheduling decision depends on, apart from the waiting jobs and the time.
#pragma once

#include "accounts/accounts.h"
#include "sched/bookings.h"
#include "sched/inventory.h"
#include "sched/prediction.h"

namespace bulkhead {

struct SiteView {
  const ClusterConfig& config;
  const Inventory& inventory;
  const Bookings& bookings;
  const Accounts& accounts;
  const Predictor& predictor;
};

}  // namespace bulkhead
