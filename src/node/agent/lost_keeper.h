#pragma once

#include "wire/spool_entry.h"

namespace bulkhead::node::inline agent {

// Removes what the job still has on the node, and makes its exit record from the keeper's notes.
// It may block.
AttemptEnded clear_after_lost_keeper(AttemptId attempt, const SpoolEntry& entry);

}  // namespace bulkhead::node::inline agent
