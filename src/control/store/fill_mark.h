// To open a store is to begin it. So a copy or an import into a new one first leaves a mark, and
// while that stands, no backup controller takes the store for the cluster's.
#pragma once

#include "base/result.h"
#include "control/store/address.h"

namespace bulkhead::control::inline store {

// None of these needs the lease. A local file has no backup controller, and gets no mark.
Result<> set_fill_mark(const StoreAddress& store);
Result<> clear_fill_mark(const StoreAddress& store);
Result<bool> has_fill_mark(const StoreAddress& store);

}  // namespace bulkhead::control::inline store
