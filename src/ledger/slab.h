#pragma once

#include "ledger/ledger.h"

namespace bulkhead {

// The slab caches that the kernel cannot reclaim. Empty without root.
CacheSizes read_unreclaimable_caches();

}  // namespace bulkhead
