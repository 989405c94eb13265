#pragma once

#include <string>

#include "base/result.h"

namespace bulkhead::front::inline manage {

// `bulkhead ledger`: what the agents on this machine have saved. An empty `node` means all.
// Where there are none, the ledger of this Slurm node.
Result<int> run_ledger(const std::string& state, const std::string& node, bool json);

}  // namespace bulkhead::front::inline manage
