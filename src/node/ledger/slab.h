#pragma once

#include "node/ledger/ledger.h"

namespace bulkhead::node::inline ledger {

// The slab caches that the kernel cannot reclaim. Empty without root.
CacheSizes read_unreclaimable_caches();

// What Ledger::least_loss should be on a host with this much memory.
int64_t least_loss_on(uint64_t total_bytes);

}  // namespace bulkhead::node::inline ledger
