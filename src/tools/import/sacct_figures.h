// The fields that a job's line and a step's have in common: what it held, used and came to.
#pragma once

#include <vector>

#include "model/job.h"
#include "tools/sim/sacct_table.h"

namespace bulkhead::tools::inline importer {

Result<std::vector<NodeShare>> read_sacct_shares(const SacctTable& table);
Result<Outcome> read_sacct_outcome(const SacctTable& table);
Result<Usage> read_sacct_usage(const SacctTable& table);

}  // namespace bulkhead::tools::inline importer
